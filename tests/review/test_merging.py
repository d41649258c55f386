"""Where trace points go when a patch changes the code around them."""

import pytest

from pgspec.errors import BadInput
from pgspec.review import csource, merge

TRACED = """#include "postgres.h"
#include "a.h"
#include "trace.h"
#include "z.h"

void
flush(Buffer *buf, bool all)
{
	int			state;

	state = lock(buf);
	state &= ~DIRTY;
	RESERVE(buf);
	unlock(buf, state);
	TRACE("Clean", state);

	if (all)
	{
		prepare(buf);
		TRACE("All", buf);
		finish(buf);
	}

	for (int i = 0; i < 3; i++)
	{
		TRACE("Unlink", i);
		unlink(buf, i);
	}
	done();
}
"""
PLAIN = "".join(
    line
    for line in TRACED.splitlines(keepends=True)
    if not any(word in line for word in ("TRACE", "RESERVE", "trace.h"))
).replace("\t{\n\t\tunlink(buf, i);\n\t}\n", "\t\tunlink(buf, i);\n")
LOCKED = "\tstate = lock(buf);\n\tstate &= ~DIRTY;\n\tunlock(buf, state);\n"


@pytest.fixture
def merged(tree_of):
    plain = tree_of({"x.c": PLAIN})

    def run(*replacements):
        text = PLAIN
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        theirs = plain.changed({"x.c": text})
        return merge.with_trace_points(plain, plain.changed({"x.c": TRACED}), theirs, {"RESERVE"})

    return run


def has(outcome, code):
    assert not outcome.homeless
    return " ".join(csource.words(code)) in " ".join(csource.words(outcome.tree.read("x.c")))


def test_a_change_elsewhere_moves_nothing(merged):
    outcome = merged(("int\t\t\tstate;", "long state;"))
    assert csource.words(outcome.tree.read("x.c")) == csource.words(
        TRACED.replace("int\t", "long\t")
    )
    assert not outcome.moved


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("~DIRTY;", "~BUSY;", "state &= ~BUSY; RESERVE(buf); unlock"),
        ("\tstate &= ~DIRTY;\n", "", "lock(buf); RESERVE(buf); unlock"),
        (
            "\tunlock(buf, state);\n",
            "\tfirst();\n\tunlock(buf, state);\n\tlast();\n",
            'first(); RESERVE(buf); unlock(buf, state); TRACE("Clean", state); last();',
        ),
        (
            "\tstate &= ~DIRTY;\n\tunlock(buf, state);\n",
            "\tunlock(buf, state);\n\tstate &= ~DIRTY;\n",
            'RESERVE(buf); unlock(buf, state); TRACE("Clean", state); state &=',
        ),
        (
            "\tunlock(buf, state);\n",
            "\tif (state)\n\t\tunlock(buf, state);\n\telse\n\t\trelease(buf);\n",
            'RESERVE(buf); if (state) unlock(buf, state); else release(buf); TRACE("Clean"',
        ),
        ("state", "bits", 'unlock(buf, bits); TRACE("Clean", bits);'),
        ("buf", "page", 'TRACE("All", page);'),
        ("\t\tunlink(buf, i);", "\t\tunlink(buf, i, true);", '{ TRACE("Unlink", i); unlink('),
        (
            "\t\tunlink(buf, i);",
            "\t\tif (exists(i))\n\t\t\tunlink(buf, i);",
            'if (exists(i)) { TRACE("Unlink", i); unlink(buf, i); } done',
        ),
        ("\t\tprepare(buf);\n\t\tfinish(buf);\n", "\t\tother();\n", None),
    ],
    ids=lambda value: "",
)
def test_a_point_stays_with_its_statement(merged, old, new, expected):
    outcome = merged((old, new))
    if expected:
        assert has(outcome, expected), outcome.tree.read("x.c")
    else:
        assert outcome.homeless == ["All in flush() of x.c"]


def test_a_point_follows_its_code_into_a_helper(merged):
    helper = "static int\nclean(Buffer *b)\n{\n\tint s = lock(b);\n\n\ts &= ~DIRTY;\n"
    helper += "\tunlock(b, s);\n\treturn s;\n}\n\nvoid\n"
    outcome = merged((LOCKED, "\tstate = clean(buf);\n"), ("void\n", helper))
    assert has(outcome, "s &= ~DIRTY; RESERVE(b); unlock(b, s);")
    assert has(outcome, 'state = clean(buf); TRACE("Clean", state);')
    assert "RESERVE in flush() of x.c, to clean()" in outcome.moved


def test_a_point_goes_with_a_branch_that_is_removed(merged):
    outcome = merged(("\tif (all)\n\t{\n\t\tprepare(buf);\n\t\tfinish(buf);\n\t}\n\n", ""))
    assert outcome.dropped == ["All in flush() of x.c"]
    assert has(outcome, 'TRACE("Clean", state); for')


def test_a_point_whose_variable_is_gone_is_named(merged):
    outcome = merged(("\tint\t\t\tstate;\n", ""), (LOCKED, "\tclean_atomically();\n"))
    assert "Clean in flush() of x.c" in outcome.homeless


def test_an_include_survives_the_loss_of_its_neighbours(merged):
    outcome = merged(('#include "a.h"\n#include "z.h"\n', '#include "b.h"\n'))
    assert '#include "b.h"\n#include "trace.h"\n' in outcome.tree.read("x.c")


def test_a_renamed_file_keeps_its_points_and_a_deleted_one_does_not(tree_of):
    plain = tree_of({"x.c": PLAIN})
    traced = plain.changed({"x.c": TRACED})
    renamed = merge.with_trace_points(plain, traced, plain.changed({"x.c": None, "y.c": PLAIN}), ())
    assert (renamed.tree.names(), renamed.tree.read("y.c")) == (["y.c"], TRACED)
    deleted = merge.with_trace_points(plain, traced, plain.changed({"x.c": None}), ())
    assert "Clean in flush() of x.c" in deleted.homeless


def test_a_series_merges_unless_it_changes_the_same_line(tree_of):
    traced = tree_of({"x.c": TRACED})
    ours = traced.changed({"x.c": TRACED.replace("~DIRTY", "~OURS")})
    beside = traced.changed({"x.c": TRACED.replace("= lock(", "= grab(")})
    assert "grab(buf);\n\tstate &= ~OURS;" in merge.with_series(traced, ours, beside, "s").read(
        "x.c"
    )
    same = traced.changed({"x.c": TRACED.replace("~DIRTY", "~THEIRS")})
    with pytest.raises(BadInput, match=r"series s both change flush\(\) in x.c"):
        merge.with_series(traced, ours, same, "s")
