"""The phrases for traces fit what real servers record, and a faulty one costs no verdict."""

import shutil

import pytest

from pgspec import layout, manifest
from pgspec.report import replay, timeline, window

TRACED = [spec.name for spec in manifest.select([]) if spec.trace]


@pytest.mark.parametrize("spec", TRACED)
def test_every_event_and_state_can_be_told(validator, capsys, spec):
    smallest = min((layout.TRACES / spec).glob("*.ndjson*"), key=lambda path: path.stat().st_size)
    verdict = validator.validate(str(smallest))
    shown = window.of(verdict, last=300, related=0)
    rows = timeline.of_trace(verdict, shown)
    replay.add_states(rows, verdict, shown, validator)
    assert "a phrase is left out" not in capsys.readouterr().err
    assert any(line.before != line.after for row in rows for line in row.state or [])


def test_a_faulty_phrase_does_not_hide_a_rejection(rejected, monkeypatch, capsys, tmp_path):
    specs = shutil.copytree(layout.SPECS, tmp_path / "specs")
    with (specs / "stories" / "RelSizeCache.toml").open("a") as story:
        story.write('\n[[state]]\nneeds = []\nlabel = "odd"\nvalue = "{{ 1 // 0 }}"\n')
    rejected()  # so that the shared stepper starts from the real specs
    monkeypatch.setattr(layout, "SPECS", specs)
    verdict = rejected()
    assert verdict.exit_code == 1
    assert "shared buffers" in [line.what for line in verdict.rejection.state]
    assert "a phrase is left out: integer division" in capsys.readouterr().err
