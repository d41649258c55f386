"""A search for its own sake, which resumes, and which ends with a lead for each kind of failure."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from pgspec import dependencies, files, jobs, manifest, progress
from pgspec.errors import NoVerdict
from pgspec.explore import saved
from pgspec.explore.corpus import Entry, Feature
from pgspec.explore.followup import FollowUp
from pgspec.explore.history import History
from pgspec.explore.leads import Leads
from pgspec.explore.search import Search
from pgspec.explore.subject import Tried
from pgspec.explore.tally import Tally
from pgspec.explore.target import Target
from pgspec.java import workspace
from pgspec.toolchain import cache
from pgspec.verdicts import worst
from pgspec.verdicts.explored import Exploration

_SAVED_EVERY_SECONDS = 30


class _State(Struct):
    tally: Tally
    entries: list[tuple[str, list[Feature]]]
    seen: list[tuple[Feature, int]]
    leads: Leads


def explored(
    followup: FollowUp, seed: int, shard: jobs.Shard, budget: float, shrink: float
) -> Exploration:
    """Search until `budget` seconds are spent, counting those of earlier runs with these inputs."""
    subject = followup.subject
    search = Search(subject, Target(subject.blocks), seed, shard)
    key = cache.key([*_inputs(followup), str(seed), str(shard)])
    path = cache.folder("results") / f"{key}.json"
    with cache.lock(f"results-{key}", "the same search"):
        leads, last_saved = _resume(search, path), time.monotonic()
        try:
            leads.weigh_the_waiting(followup, search.tally.seconds)
            for _ in _played(search, leads, followup, budget):
                if time.monotonic() > last_saved + _SAVED_EVERY_SECONDS:
                    _save(search, leads, path)
                    last_saved = time.monotonic()
        finally:
            _save(search, leads, path)
    return _result(search, leads, followup, shrink)


def replayed(followup: FollowUp, history: History, shrink: float) -> Exploration:
    """Play just this history."""
    search = Search(followup.subject, Target(followup.subject.blocks), 0, first=[history])
    leads = Leads()
    list(_played(search, leads, followup, 0))
    return _result(search, leads, followup, shrink)


def _played(search: Search, leads: Leads, followup: FollowUp, budget: float) -> Iterator[Tried]:
    for tried, lead in search.run(budget, followup.width, partial(leads.weigh, followup)):
        if lead and leads.add(lead, tried.history, search.tally.seconds):
            where = " on the base too" if lead.on_base == "fails" else ""
            progress.note(f"A history fails{where}: {lead.signature}")
        yield tried


def _result(search: Search, found: Leads, followup: FollowUp, shrink: float) -> Exploration:
    leads = [
        replace(followup, out=followup.out / str(number)).written_up(lead, history, shrink)[0]
        for number, (lead, history) in enumerate(found.found(), start=1)
    ]
    codes = [lead.exit_code for lead in leads]
    problem = search.tally.shortfall
    code = worst([*codes, NoVerdict.exit_code if problem else 0])
    return structs.replace(search.result(), leads=leads, exit_code=code, problem=problem)


def _inputs(followup: FollowUp) -> list[str]:
    subject = followup.subject
    programs = sorted(path for path in subject.install.bindir.iterdir() if path.is_file())
    stamps = [f"{path} {path.stat().st_size} {path.stat().st_ctime_ns}" for path in programs]
    traced = [spec for spec in manifest.select([]) if spec.trace]
    modules = workspace.needed_by(*(spec.trace.module for spec in traced if spec.trace))
    asked = (subject.imposed, subject.blind, subject.lists_records, bool(subject.validator))
    return [
        *stamps,
        repr((*asked, subject.patience, bool(followup.base))),
        *(repr(spec.trace) for spec in traced),
        *map(cache.sha256, modules),
        *dependencies.of_code(__name__),
    ]


def _resume(search: Search, path: Path) -> Leads:
    try:
        state = msgspec.json.decode(path.read_bytes(), type=_State)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return Leads()
    progress.note(f"Resuming a search of {state.tally.seconds:.0f} s: its inputs have not changed")
    search.tally = state.tally
    search.corpus.seen.update(dict(state.seen))
    search.corpus.entries += [Entry(saved.parsed(t), frozenset(f)) for t, f in state.entries]
    return state.leads


def _save(search: Search, leads: Leads, path: Path) -> None:
    if search.tally.histories or leads.waiting:
        entries = [(saved.text(e.history), list(e.features)) for e in search.corpus.entries]
        state = _State(search.tally, entries, list(search.corpus.seen.items()), leads)
        with suppress(OSError):  # the cache may be full or read-only
            files.write(path, msgspec.json.encode(state))
