"""The settings of a script: adding those of a review, and finding those that a failure needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from pgspec.generate import steps as s

# These two are initdb's to choose.
CHECKSUMS = "data_checksums"
SEGMENT_SIZE = "wal_segment_size"


def imposed(script: s.Script, settings: Mapping[str, str]) -> s.Script:
    """The script, with these settings in each cluster whose server knows them."""
    steps: list[s.Step] = []
    for step in script.steps:
        steps.append(step)
        if settings and isinstance(step, s.Init):
            steps.append(s.Impose(step.node, settings))
    return replace(script, steps=steps)


def of(script: s.Script, checksums_by_default: bool) -> dict[str, str]:
    """What a script's clusters are created with, besides `BASELINE`."""
    found: dict[str, str] = {}
    for step in script.steps:
        if isinstance(step, s.Init):
            if step.checksums != checksums_by_default:
                found[CHECKSUMS] = _shown(step.checksums)
            if step.segment_megabytes:
                found[SEGMENT_SIZE] = f"{step.segment_megabytes}MB"
        if isinstance(step, s.Init | s.Impose):
            found |= {name: _shown(value) for name, value in step.settings.items()}
    return found


def needed(
    script: s.Script, checksums_by_default: bool, still_fails: Callable[[s.Script], bool | None]
) -> tuple[dict[str, str], bool]:
    """The settings that cannot go back to their defaults, and whether each of them was tried.

    `still_fails` gives None once there is no time left to ask it.
    """
    for name in of(script, checksums_by_default):
        plainer = replace(script, steps=[*_without(script.steps, name, checksums_by_default)])
        fails = still_fails(plainer)
        if fails is None:
            return of(script, checksums_by_default), False
        script = plainer if fails else script
    return of(script, checksums_by_default), True


def _without(steps: Iterable[s.Step], name: str, checksums: bool) -> Iterator[s.Step]:
    for step in steps:
        if isinstance(step, s.Init) and name == CHECKSUMS:
            yield replace(step, checksums=checksums)
        elif isinstance(step, s.Init) and name == SEGMENT_SIZE:
            yield replace(step, segment_megabytes=None)
        elif isinstance(step, s.Init | s.Impose):
            rest: dict[str, Any] = {k: v for k, v in step.settings.items() if k != name}
            yield replace(step, settings=rest)
        else:
            yield step


def _shown(value: s.Text | int) -> str:
    return s.conf_value(value) if isinstance(value, int) else str(value)
