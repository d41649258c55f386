"""The project's own probes for trees newer than 18, on a fixture that has only their names."""

import pytest

from pgspec import csource, probes

BUFMGR = "src/backend/storage/buffer/bufmgr.c"
SETTINGS = "src/backend/utils/misc/guc_parameters.dat"
FILES = {
    "src/include/storage/bufmgr.h": "enum { BUFFER_LOCK_SHARE_EXCLUSIVE };\n",
    "src/include/storage/buf_internals.h": "pg_atomic_uint64 state; void TrackNewBufferPin();\n",
    "src/include/access/xlog.h": "enum { CHECKPOINT_FLUSH_UNLOGGED, DataChecksumsNeedVerify };\n",
    SETTINGS: "{ name => 'port' },\n\n{ name => 'quiet' },\n",
    "src/backend/access/transam/xlog.c": """#include "a.h"
void checkpoint(int how) { CheckPointBuffers(how); }
""",
    BUFMGR: """#include "a.h"
void TrackNewBufferPin(int buf) { remember(buf); }
void sweep(Desc *d) { d->word += BUF_REFCOUNT_ONE; TrackNewBufferPin(d->id); }
void fused(Desc *buf) { if (last(buf)) { ForgetPrivateRefCountEntry(buf); } }
void BufferLockAcquire(Desc *buf_hdr, int mode) { queue(); mine->lockmode = mode; }
int BufferLockConditional(Desc *buf_hdr, int mode) { if (got()) mine->lockmode = mode; return 0; }
void BufferLockDisownInternal(Desc *buf_hdr) { mine->lockmode = BUFFER_LOCK_UNLOCK; }
void SharedBufferBeginSetHintBits(Desc *buf_hdr) { mine->lockmode = BUFFER_LOCK_SHARE_EXCLUSIVE; }
void MarkSharedBufferDirtyHint(Desc *bufHdr, long lockstate, Page page)
{
    if (lacks(lockstate, BM_DIRTY)) { UnlockBufHdrExt(bufHdr, word, BM_DIRTY); image(page); }
}
int StartSharedBufferIO(Desc *d, int forInput, int wait)
{
    if (busy(d)) { UnlockBufHdr(d); return BUFFER_IO_IN_PROGRESS; }
    if (needless(forInput)) { UnlockBufHdr(d); return 0; }
    UnlockBufHdrExt(d, word, BM_IO_IN_PROGRESS);
    return 1;
}
void FlushBuffer(Desc *buf) { long recptr; recptr = BufferGetLSN(buf); out(buf); }
void TerminateBufferIO(Desc *buf, long set_flag_bits)
{
    long buf_state = LockBufHdr(buf);
    UnlockBufHdrExt(buf, buf_state, on, off);
}
""",
}


@pytest.fixture
def placed(tree_of):
    return probes.instrument(tree_of(FILES))


@pytest.mark.parametrize(
    "code",
    [
        'remember(buf); WRITE_TRACE_PAGE(GetBufferDescriptor(buf - 1)->tag, "Pin"',
        '{ WRITE_TRACE_PAGE(buf->tag, "Unpin", PT_NO_FIELDS); ForgetPrivateRefCountEntry',
        "lockmode = mode; WRITE_TRACE_LOCKED(buf_hdr, mode, true);",
        "if (got()) { mine->lockmode = mode; WRITE_TRACE_LOCKED(buf_hdr, mode, false); }",
        '"Unlock", PT_NO_FIELDS); mine->lockmode',
        'SHARE_EXCLUSIVE; WRITE_TRACE_PAGE(buf_hdr->tag, "Upgrade"',
        'true); UnlockBufHdrExt(bufHdr, word, BM_DIRTY); WRITE_TRACE_RESERVED("Hint"',
        "image(page); SYNC_TRACE_HINTING(page);",
        '"busy"), PT_BOOL("wait", false)); return BUFFER_IO_IN_PROGRESS;',
        '"clean"), PT_BOOL("wait", wait)); return 0;',
        '"started"), PT_BOOL("wait", wait)); return 1;',
        'BufferGetLSN(buf); WRITE_TRACE_PAGE(buf->tag, "Snapshot"',
        'PT_BOOL("dirty", ((buf_state & ~off) | on) & BM_DIRTY)',
    ],
)
def test_each_event_is_on_the_right_side_of_its_change(placed, code):
    assert " ".join(csource.words(code)) in " ".join(csource.words(placed.tree.read(BUFMGR)))


def test_no_pin_lock_or_flag_is_without_a_probe(placed):
    assert not placed.survey.gaps
    stray = "void grab(Desc *d) { d->word += BUF_REFCOUNT_ONE; }\n"
    patched = placed.patched(placed.source.changed({BUFMGR: FILES[BUFMGR] + stray}))
    assert [(gap.what, gap.site.function) for gap in patched.survey.gaps] == [
        ("a pin count", "grab")
    ]


def test_our_files_suit_the_tree(placed):
    ours = {name: text for name, text in placed.tree.changes.items() if name not in FILES}
    assert '\\"buffer_locks\\"' in ours["src/backend/utils/misc/protocol_trace.c"]
    for absent in ("#%", "content_lock)", "DataChecksumsEnabled", "SpinLockFree"):
        assert not [name for name, text in ours.items() if absent in text]
    assert "how & (" in placed.tree.read("src/backend/access/transam/xlog.c")


def test_settings_go_into_the_list_in_order(placed):
    lines = placed.tree.read(SETTINGS).splitlines()
    names = [line.split("'")[1] for line in lines if line.startswith("{ name")]
    assert (names, len(names)) == (sorted(names), 7)
