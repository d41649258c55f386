"""The servers that are compared."""

from dataclasses import dataclass

from pgspec.server import Settings


@dataclass(frozen=True)
class Variant:
    """A flavour, and the settings that it recovers with."""

    flavour: str
    settings: Settings


def _pipelined(**settings: str | bool) -> Variant:
    return Variant("patched", {"wal_pipeline": True, **settings})


STOCK, OFF, ON = "stock", "pipeline off", "pipeline on"

MAIN = {
    STOCK: Variant("stock", {}),
    OFF: Variant("patched", {"wal_pipeline": False}),
    ON: _pipelined(),
}

_SWITCHES = (
    "batching",
    "large_reads",
    "block_memory",
    "decompression",
    "cache_prefetch",
    "page_faults",
    "write_behind",
)
_WITHOUT = {f"on, no {name}": _pipelined(debug_wal_pipeline_disable=name) for name in _SWITCHES}

DECOMPRESSION = {"on, no decompression": _WITHOUT["on, no decompression"]}
WRITING = {
    "on, no write_behind": _WITHOUT["on, no write_behind"],
    "stock, busiest bgwriter": Variant(
        "stock", {"bgwriter_delay": "10ms", "bgwriter_lru_maxpages": 100_000}
    ),
}
LEVERS = {
    **_WITHOUT,
    "on, no buffer memo": _pipelined(debug_redo_buffer_memo=False),
    "on, none of them": _pipelined(
        debug_wal_pipeline_disable=",".join(_SWITCHES), debug_redo_buffer_memo=False
    ),
    "off, no buffer memo": Variant("patched", {"debug_redo_buffer_memo": False}),
    "stock, no recovery_prefetch": Variant("stock", {"recovery_prefetch": "off"}),
}
