"""Runs a scenario on a build, and keeps the trace of one of its nodes."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import psycopg
from msgspec import structs

from pgspec import progress
from pgspec.errors import BadInput, NoVerdict
from pgspec.scenario.catalog import Pattern, Scenario
from pgspec.server import Lab, Misbehaved, Settings, Skipped, open_lab
from pgspec.trace import merge
from pgspec.verdicts import Recording

OWN_BUILD = "your build"

SPOOL = "trace"
# Errors that mean a server died or its data is damaged, not that the scenario is wrong.
_SERVER_FAULTS = (psycopg.OperationalError, psycopg.InternalError)


def record(scenario: Scenario, bindir: Path, build: str, out: Path) -> Recording:
    """Write `out`/<scenario>.ndjson, and <scenario>.<Spec>.ndjson for each further spec.

    A server that misbehaves still leaves its traces.
    """
    paths = {scenario.spec: out / f"{scenario.name}.ndjson"}
    paths |= {spec: out / f"{scenario.name}.{spec}.ndjson" for spec in scenario.also}

    def node_settings(name: str) -> Settings:
        # A node made from a backup of the traced one would inherit its settings.
        wanted = ",".join(paths) if name == scenario.traced else ""
        return {
            "fsync": False,
            "protocol_trace": wanted,
            "protocol_trace_directory": f"../{SPOOL}",
        }

    result = Recording(
        spec=scenario.spec, scenario=scenario.name, build=build, verdict="recorded", exit_code=0
    )
    title = f"Running {scenario.spec}/{scenario.name} on {build}"
    with progress.task(title, announce=False), open_lab(bindir, node_settings) as lab:
        _require_tracing(lab, bindir)
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"cannot create the folder {out}: {error.strerror}") from error
        try:
            scenario.run(lab)
            for node in reversed(lab.nodes.values()):
                if node.running:
                    node.stop()
        except Skipped as reason:
            return _skipped(result, str(reason), paths.values())
        except (Misbehaved, *_SERVER_FAULTS) as error:
            result = structs.replace(result, verdict="misbehaved", exit_code=1, problem=str(error))
        except (psycopg.Error, NoVerdict) as error:
            if extension := _unavailable_extension(error):
                return _skipped(result, f"the server has no extension {extension}", paths.values())
            return _without_verdict(result, f"the scenario could not run: {error}")
        for node in lab.nodes.values():
            node.abandon()
        missing = [*scenario.expect, *scenario.expect_of.get(build, [])]
        missing += [p for test, more in scenario.expect_if.items() if test(lab.has) for p in more]
        try:
            label = None if build == OWN_BUILD else build
            events = sum(
                merge.merge(lab.folder / SPOOL / spec, path, scenario.name, label, bindir)
                for spec, path in paths.items()
            )
        except (BadInput, NoVerdict) as error:
            return _without_verdict(result, str(error))
    own, *others = map(str, paths.values())
    result = structs.replace(result, trace=own, other_traces=others, events=events)
    for path in paths.values():
        missing = _missing(path, missing)
    if missing:
        described = "; ".join(map(_described, missing))
        return _without_verdict(result, f"the scenario must produce, and did not: {described}")
    return result


def _without_verdict(result: Recording, problem: str) -> Recording:
    if result.verdict == "misbehaved":
        return result
    code = NoVerdict.exit_code
    return structs.replace(result, verdict="no-verdict", exit_code=code, problem=problem)


def _skipped(result: Recording, reason: str, traces: Iterable[Path]) -> Recording:
    for trace in traces:  # an earlier run's would pass for this one's
        trace.unlink(missing_ok=True)
    return structs.replace(result, verdict="skipped", problem=reason)


def _unavailable_extension(error: Exception) -> str | None:
    if not isinstance(error, psycopg.errors.FeatureNotSupported):
        return None
    found = re.match(r'extension "(\w+)" is not available', str(error))
    return found[1] if found else None


def _require_tracing(lab: Lab, bindir: Path) -> None:
    if not lab.has.setting("protocol_trace"):
        raise BadInput(
            f"the server in {bindir} cannot trace: apply patches/trace, and build with "
            "-Dprotocol_trace=true or --enable-protocol-trace"
        )


def _missing(trace: Path, patterns: Sequence[Pattern]) -> list[Pattern]:
    missing = list(patterns)
    with trace.open("rb") as file:
        for line in file:
            if not missing:
                break
            event = json.loads(line)
            missing = [pattern for pattern in missing if not _matches(event, pattern)]
    return missing


def _matches(event: dict[str, object], pattern: Pattern) -> bool:
    return all(
        field in event and (wanted(event[field]) if callable(wanted) else event[field] == wanted)
        for field, wanted in pattern.items()
    )


def _described(pattern: Pattern) -> str:
    return " ".join(f"{k}={getattr(v, '__name__', v)}" for k, v in pattern.items())
