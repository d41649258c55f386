"""Times one `pgspec validate`, from file to verdict."""

import json
import mmap
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pgspec.errors import NoVerdict
from pgspec.toolchain import process

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Sample:
    """CPU time and memory are those of Python and the JVM together."""

    events: int
    seconds: float
    cpu_seconds: float
    megabytes: float


def validation(trace: Path, engine: str, verdict: str) -> Sample:
    """One run, which must reach this verdict."""
    pgspec = Path(sys.executable).with_name("pgspec")
    command: process.Command = [pgspec, "validate", "--json", "--engine", engine, trace]
    peak = 0
    with tempfile.TemporaryFile() as out:
        began, used = time.monotonic(), _children_cpu()
        with process.started(command, stdout=out, stderr=subprocess.DEVNULL) as child:
            top, polls = psutil.Process(child.pid), 0
            while child.poll() is None:
                if polls % 10 == 0:
                    with suppress(psutil.Error):
                        family = [top, *top.children(recursive=True)]
                        peak = max(peak, sum(each.memory_info().rss for each in family))
                polls += 1
                time.sleep(_POLL_SECONDS)
        seconds, cpu_seconds = time.monotonic() - began, _children_cpu() - used
        out.seek(0)
        (result,) = json.load(out)["traces"]
    if result["verdict"] != verdict:
        raise NoVerdict(f"{trace} is {result['verdict']}, not {verdict}. {result['problem']}")
    return Sample(result["events"], seconds, cpu_seconds, peak / 2**20)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def doctored(trace: Path, folder: Path, event: str, replacement: str) -> Path:
    """A copy in which the last event of one name has another."""
    copy = shutil.copyfile(trace, folder / f"doctored-{trace.name}")
    old, new = (f'"event":"{name}"'.encode() for name in (event, replacement))
    with copy.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0) as content:
            if (at := content.rfind(old)) < 0:
                raise NoVerdict(f"{trace} has no event {event}")
            rest = content[at + len(old) :]
        file.seek(at)
        file.write(new + rest)
        file.truncate()
    return copy
