"""Where probes go when a patch changes the code around them."""

import re

import pytest

from pgspec import csource, probes
from pgspec.errors import BadInput, NoVerdict
from pgspec.probes.compiling import compiled

FILE = "src/backend/x.c"
LOCKED = "\tstate = lock(buf);\n\tstate &= ~DIRTY;\n\tunlock(buf, state);\n"
PLAIN = f"""#include "postgres.h"
#include "a.h"
#include "z.h"

void
flush(Buffer *buf, bool all)
{{
	int			state;

{LOCKED}
	if (all)
	{{
		prepare(buf);
		finish(buf);
	}}

	foreach_ptr(Part, part, parts)
		unlink(buf, part);
	done();
}}
"""
PROBES = """
[[probe]]
name = "Clean"
file = "backend/x.c"
function = "flush"
before = "call unlock"
following = "call lock"
code = "RESERVE($1);"
[[probe.then]]
after = "call unlock"
following = "call lock"
code = 'TRACE("Clean", state);'

[[probe]]
name = "All"
file = "backend/x.c"
function = "flush"
after = "call prepare"
only_checks = "all is prepared"
code = 'TRACE("All", buf);'

[[probe]]
name = "Unlink"
file = "backend/x.c"
function = "*"
before = "call unlink"
code = 'TRACE("Unlink", $2);'

[[probe]]
name = "Leave"
file = "backend/x.c"
function = "flush"
at = "exit"
code = 'TRACE("Leave", all);'

[[probe]]
name = "Finishing"
file = "backend/x.c"
function = "flush"
first_in = "if"
holding = "call finish"
code = 'TRACE("Finishing", buf);'

[[probe]]
name = "Parts"
file = "backend/x.c"
function = "flush"
after = "loop"
holding = "call unlink"
code = 'TRACE("Parts", buf);'

[[census]]
what = "the dirty flag"
files = ["backend/*"]
changes = ["alter * DIRTY"]
probes = ["Clean"]
"""
HELPER = "static int\nclean(Buffer *b)\n{\n\tint s = lock(b);\n\n\ts &= ~DIRTY;\n\tunlock(b, s);\n"
HELPER += "\treturn s;\n}\n\n"


@pytest.fixture
def base(tree_of, declare):
    declare(PROBES)
    return probes.instrument(tree_of({FILE: PLAIN}))


@pytest.fixture
def patched(base):
    def run(*replacements, **more):
        text = PLAIN
        for old, new in replacements:
            assert old in text
            text = text.replace(old, new)
        return base.patched(base.source.changed({FILE: text, **more}))

    return run


def has(placed, code, file=FILE):
    return " ".join(csource.words(code)) in " ".join(csource.words(placed.tree.read(file)))


def test_no_line_changes_its_number(base):
    numbered, number = {}, 1
    for line in base.tree.read(FILE).splitlines():
        if directive := re.match(r"#line (\d+)", line):
            number = int(directive[1])
        else:
            numbered[number], number = line, number + 1
    for number, line in enumerate(PLAIN.splitlines(), start=1):
        assert line.strip() in numbered[number]
    assert '#include "trace.h"' in base.tree.read(FILE)
    assert not base.survey.blinds()


def test_both_layouts_are_the_same_code(base):
    laid_out = probes.instrument(base.source, laid_out=True).tree.read(FILE)
    assert csource.words(laid_out) == csource.words(base.tree.read(FILE))
    assert '\t{\n\t\tTRACE("Unlink", part);\n\n\t\tunlink(buf, part);\n\t}\n' in laid_out


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            "\tunlock(buf, state);\n",
            "\tfirst();\n\tunlock(buf, state); last();\n",
            'first(); RESERVE(buf); unlock(buf, state); TRACE("Clean", state); last();',
        ),
        (
            "\tunlock(buf, state);\n",
            "\tif (state) unlock(buf, state); else unlock(buf, 0);\n",
            '"Clean", state); } else { RESERVE(buf); unlock(buf, 0); TRACE("Clean", state); }',
        ),
        (
            "\tunlock(buf, state);\n",
            "\tif (state) { unlock(buf, 0); return; }\n\tunlock(buf, state);\n",
            'all); return; } RESERVE(buf); unlock(buf, state); TRACE("Clean", state);',
        ),
        (
            "\tif (all)\n",
            "\tif (!all)\n\t\tidle();\n\telse\n",
            'idle(); else { TRACE("Finishing", buf); prepare(buf);',
        ),
        (
            "\tdone();",
            "#ifdef X\n\tdone();\n#else\n\treturn;\n#endif",
            'return; TRACE("Leave", all); }',
        ),
        ("state", "bits", 'unlock(buf, bits); TRACE("Clean", bits);'),
        ("buf", "page", 'TRACE("All", page);'),
        (
            "\tdone();",
            "\tif (!all)\n\t\treturn;",
            'if (!all) { TRACE("Leave", all); return; } TRACE',
        ),
        ("\tdone();", "#ifdef X\n\tdone();\n#endif", 'done(); TRACE("Leave", all); }'),
        ("flush(", "write_out(", 'prepare(buf); TRACE("All", buf);'),
    ],
    ids=lambda value: "",
)
def test_a_probe_stays_with_its_statement(patched, old, new, expected):
    placed = patched((old, new))
    assert not placed.survey.blinds()
    assert has(placed, expected), placed.tree.read(FILE)


def test_an_exit_is_outside_the_last_condition(patched):
    text = patched(("\tdone();", "#ifdef X\n\tdone();\n#endif")).tree.read(FILE)
    assert text.index("#endif") < text.index('"Leave"')


def test_a_probe_follows_its_code_into_a_helper(base, patched):
    placed = patched((LOCKED, "\tstate = clean(buf);\n"), ("void\n", HELPER + "void\n"))
    assert has(placed, "s &= ~DIRTY; RESERVE(b); unlock(b, s);")
    assert has(placed, 'state = clean(buf); TRACE("Clean", state);')
    assert not placed.survey.blinds()
    (moved,) = placed.survey.changes_since(base.survey)
    assert moved == "Clean was in flush() 2 times, and is in clean(), flush()"


def test_duplicated_code_is_traced_in_every_copy(patched):
    copy = "void\nother(Buffer *b)\n{\n\tunlink(b, 7);\n}\n"
    both = f"\tif (all)\n\t{{\n{LOCKED}\t}}\n\telse\n\t{{\n{LOCKED}\t}}\n"
    placed = patched((LOCKED, both), **{"src/backend/y.c": '#include "a.h"\n' + copy})
    assert placed.tree.read(FILE).count('"Clean"') == 2
    assert has(placed, 'TRACE("Unlink", 7); unlink(b, 7);', "src/backend/y.c")
    assert not placed.survey.blinds()


def test_a_renamed_file_keeps_its_probes_and_a_deleted_one_does_not(base):
    renamed = base.patched(base.source.changed({FILE: None, "src/backend/y.c": PLAIN}))
    assert renamed.tree.read("src/backend/y.c") == base.tree.read(FILE)
    assert base.patched(base.source.changed({FILE: None})).survey.blinds("RelSizeCache")


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("\tunlock(buf, state);\n", "", "flush() has no place before `call unlock`"),
        (
            "\tunlock(buf, state);",
            "\tif (state) unlock(buf, state);",
            "Clean does not fit: a new path",
        ),
        ("\tstate &= ~DIRTY;", "\tif (!state) return;", "Clean does not fit: a new path"),
        (
            "\t\tunlink(buf, part);",
            "if (unlink(buf, part)) return;",
            "Parts does not fit: a new path",
        ),
        ("bool all", "long mode", "the variable all is not in scope"),
        ("\tdone();", "\tdone( if;", "flush() cannot be parsed"),
        ("void\n", HELPER + "void\n", "clean() changes the dirty flag at src/backend/x.c:10"),
        ("\tdone();", "\tstate |= DIRTY;", "flush() changes the dirty flag at src/backend/x.c:22"),
    ],
)
def test_a_spec_is_blind_where_a_probe_or_the_census_fails(patched, old, new, why):
    placed = patched((old, new))
    assert why in "\n".join(placed.survey.blinds("RelSizeCache"))
    assert not placed.survey.blinds("WriteCombine")
    assert placed.tree.read(FILE).count("RESERVE") == placed.tree.read(FILE).count('"Clean"')


@pytest.mark.parametrize("file", ["src/include/y.h", "src/backend/y.c"])
def test_the_census_reads_whatever_a_patch_changes(tree_of, declare, file):
    declare(PROBES.replace('files = ["backend/*"]', 'files = ["backend/x.c"]'))
    old = "void\nreset(int s)\n{\n\ts &= ~DIRTY;\n}\n"
    base = probes.instrument(tree_of({FILE: PLAIN, file: old}))
    for more, gaps in (("idle();", []), ("s |= DIRTY;", ["reset"])):
        patched = base.patched(base.source.changed({file: old.replace("}", more + "}")}))
        assert [gap.site.function for gap in patched.survey.gaps] == gaps


def test_a_probe_of_one_rule_costs_only_that_rule(patched):
    survey = patched(("\t\tprepare(buf);\n", "")).survey
    assert [fit.cost for fit in survey.misfits] == ["it is not checked that all is prepared"]
    assert not survey.blinds()


def test_a_probe_that_does_not_compile_is_not_placed(base):
    def build(placed):
        if '"Clean"' in placed.tree.read(FILE):
            raise BadInput(f"../source/{FILE}:12:30: error: wrong type")
        return "built"

    placed, result = compiled(base, build)
    assert result == "built"
    (misfit,) = placed.survey.misfits
    assert (misfit.probe, misfit.why) == ("Clean", "its code does not compile: wrong type")


@pytest.mark.parametrize(
    ("file", "blame"), [(FILE, BadInput), ("src/include/utils/protocol_trace.h", NoVerdict)]
)
def test_an_error_that_outlasts_the_probes_is_its_files(base, file, blame):
    def build(_placed):
        raise BadInput(f"../source/{file}:12:1: error: no")

    with pytest.raises(blame):
        compiled(base, build)


def test_apply_writes_once_and_only_if_all_fits(pgspec, base, tree_of):
    folder = tree_of({"meson.build": "project('postgresql', version: '20devel')\n"}).folder
    assert pgspec("probes", "--source", folder, "--apply")[0] == 0
    assert (folder / FILE).read_text() == (written := base.tree.read(FILE))
    status, out, _ = pgspec("probes", "--source", folder, "--apply")
    assert (status, (folder / FILE).read_text()) == (0, written)
    assert "6 of 6 probes fit" in out

    (folder / "src/include/utils/protocol_trace.h").unlink()
    (folder / FILE).write_text(unfit := PLAIN.replace("unlock", "release"))
    status, out, _ = pgspec("probes", "--source", folder, "--apply")
    assert (status, (folder / FILE).read_text()) == (3, unfit)
    assert "FAIL  RelSizeCache: Clean" in out
