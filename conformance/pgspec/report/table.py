"""An interleaving as a table of plain text, with a column for each process.

Only one process moves in a row, so its cell may run on under the columns to its right.
"""

from collections.abc import Iterator

from pgspec.report import plain, timeline
from pgspec.report.timeline import Row
from pgspec.report.words import clipped

_CELL = 32
_LONGEST_NAME = 30
_LONGEST_CELL = 300


def lines(rows: list[Row], notes: dict[int, list[str]], failed: int | None) -> Iterator[str]:
    """`notes` go under the rows of these numbers, and the `failed` row is marked."""
    lanes = timeline.lanes(rows)
    names = [plain.wrapped(clipped(lane, _LONGEST_NAME), width=_CELL) for lane in lanes]
    margin = max(len(str(row.number)) for row in rows) + 4
    room = plain.WIDTH - margin - _CELL
    pitch = room // max(len(lanes) - 1, 1)
    side_by_side = all(len(name) == 1 and plain.columns(name[0]) < pitch - 1 for name in names)

    def rails(lane: int) -> str:
        return " " * margin + "|"[:pitch].ljust(pitch) * lane

    if side_by_side:
        padded = (name + " " * (pitch - plain.columns(name)) for (name,) in names)
        yield (" " * margin + "".join(padded)).rstrip()
        yield " " * margin + "-" * (plain.WIDTH - margin)
    else:
        yield from (rails(lane) + part for lane, name in enumerate(names) for part in name)
        yield rails(len(lanes)).rstrip()[: plain.WIDTH]
    for row in rows:
        lane = lanes.index(row.lane) if row.lane else 0
        # Narrow columns are hard to follow down a page, so there each cell names its process.
        said = f"{names[lane][0]}: {row.text}" if row.lane and not side_by_side else row.text
        left = rails(lane)
        edge = len(left) + _CELL if row.lane and side_by_side and len(lanes) > 1 else plain.WIDTH
        cell = plain.wrapped(clipped(said, _LONGEST_CELL), left, left, edge) or [left]
        for note in notes.get(row.number, []):
            cell += plain.wrapped(f"[{clipped(note, _LONGEST_CELL)}]", left, left + " ", edge)
        mark = "=>" if row.number == failed else "  "
        cell[0] = f"{mark}{row.number:{margin - 4}}  {cell[0][margin:]}"
        yield from cell
