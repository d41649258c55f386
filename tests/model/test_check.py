"""`pgspec check` on a toy protocol, of which the package knows nothing. Each check can fail."""

import json

import pytest

from pgspec import layout
from pgspec.java import tla, values

SPEC = r"""---- MODULE Counter ----
EXTENDS Integers
CONSTANT Limit
VARIABLE n
Room == n < Limit
Up == Room /\ n' = n + 1
Reset == n = Limit /\ n' = 0
Spec == n = 0 /\ [][Up \/ Reset]_n /\ WF_n(Up)
Bounded == n <= Limit
ReachesLimit == <>(n = Limit)
Full == n = Limit
Negative == n < 0
TooMuchRoom == n <= Limit
NoRoom == n < 1
Falls == n > 0 /\ n' = 0
Nonsense == n < "one"
Moves == <>(n = 1)
Returns == []<>(n <= Limit)
StartsHigh == n = 1 /\ [][n' >= 0]_n
Rises == n = 0 /\ [][n' > n]_n
Small == n < 2
StaysSmall == []Small
====
"""

MANIFEST = """
name = "Counter"
summary = "Counts."
module = "Counter"
checked = ["Bounded"]
properties.Bounded = { meaning = "It stays within the limit.", symptom = "Overflow." }
properties.ReachesLimit = { meaning = "It gets there.", symptom = "A hang.", temporal = true }
properties.Moves = { meaning = "It leaves 0.", symptom = "", temporal = true }
properties.Returns = { meaning = "It comes back.", symptom = "", temporal = true }
properties.StartsHigh = { meaning = "It starts at 1.", symptom = "", temporal = true }
properties.Rises = { meaning = "It only rises.", symptom = "", temporal = true }
properties.StaysSmall = { meaning = "It stays below 2.", symptom = "", temporal = true }
models.small = { summary = "Up to 2.", constants = { Limit = 2 }, witnesses = ["Full"] }
models.large = { summary = "Up to 9.", constants = { Limit = 9 }, deep = true }
[variants.it]
summary = "The design."
"""


@pytest.fixture
def check(tmp_path, monkeypatch, pgspec):
    """Checks the one variant that this TOML completes."""
    monkeypatch.setenv(tla.VARIABLE, str(tla.jar()))
    monkeypatch.setenv("PGSPEC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(layout, "SPECS", tmp_path / "the specs")
    (layout.SPECS / "Counter").mkdir(parents=True)
    (layout.SPECS / "Counter.tla").write_text(SPEC)

    def run(variant, *options):
        (layout.SPECS / "Counter" / "manifest.toml").write_text(MANIFEST + variant)
        return pgspec("check", "Counter", *options)

    return run


OVERFLOWS = 'override = { Room = "TooMuchRoom" }\n'
STALLS = 'override = { Room = "NoRoom" }\n'
FALLS = 'override = { Reset = "Falls" }\n'
HOLDS = "holds = { small = 3 }\n"


@pytest.mark.parametrize(
    ("variant", "exit_code", "message"),
    [
        (HOLDS + 'also = ["ReachesLimit"]', 0, "holds, 3 states"),
        (OVERFLOWS + 'breaks = { Bounded = "small" }', 0, "breaks Bounded"),
        (STALLS + 'breaks = { Deadlock = "small" }', 0, "breaks Deadlock"),
        (OVERFLOWS + HOLDS, 1, "n: 2 -> 3"),
        (OVERFLOWS + 'breaks = { ReachesLimit = "small" }', 1, "and it does not"),
        ("holds = { small = 4 }", 3, "3 states, but the manifest says 4"),
        (HOLDS + 'witnesses = ["Negative"]', 3, "never reaches Negative"),
        (HOLDS + 'override = { Room = "Nonsense" }', 3, "TLC ended with status"),
        ("holds = { tiny = 3 }", 2, "unknown model, tiny"),
        ("hold = { small = 3 }", 2, "unknown field `hold`"),
    ],
)
def test_against_the_manifest(check, variant, exit_code, message):
    code, out, err = check(variant)
    assert code == exit_code
    assert message in out + err


@pytest.mark.parametrize("options", [[], ["--variant", "it"]])
@pytest.mark.parametrize(
    ("override", "message"),
    [
        ('Rom = "NoRoom"', "Rom, which is no decision of the spec; choose from Room, Reset"),
        ('Room = "Undefined"', "replaces Room by Undefined, which Counter lacks"),
    ],
)
def test_a_wrong_name_in_an_override_is_bad_input(check, override, message, options):
    decisions = '[decisions]\nRoom = "When to count."\nReset = "When to begin again."\n'
    code, out, err = check(f"{HOLDS}override = {{ {override} }}\n{decisions}", *options)
    assert code == 2
    assert message in " ".join(err.split())
    assert "status 151" not in out + err


def test_an_unsafe_variant_exits_with_1_and_its_story(check):
    code, out, _ = check(OVERFLOWS + 'breaks = { Bounded = "small" }', "--variant", "it", "--json")
    (model,) = json.loads(out)["models"]
    assert (code, model["verdict"], model["bounds"]) == (1, "violated", {"Limit": 2})
    steps = model["counterexample"]["steps"]
    assert [step["action"] for step in steps] == ["Init", "Up", "Up", "Up"]
    assert steps[-1]["changes"] == [{"what": "n", "before": "2", "after": "3"}]


def test_a_variant_that_keeps_its_named_property_is_checked_for_the_rest(check):
    code, out, _ = check(STALLS + 'breaks = { Bounded = "small" }', "--variant", "it")
    assert code == 1
    assert "breaks Deadlock" in out


def test_a_liveness_story_says_where_it_repeats(check):
    code, out, _ = check(STALLS + 'breaks = { ReachesLimit = "small" }', "--variant", "it")
    assert code == 1
    assert "From step 1 on, this repeats for ever." in out


@pytest.mark.parametrize(
    ("design", "properties", "broken", "steps"),
    [
        (FALLS, ["ReachesLimit", "Moves", "Returns"], "ReachesLimit", 3),
        (FALLS, ["Moves", "Returns", "ReachesLimit"], "ReachesLimit", 3),
        ("", ["StartsHigh"], "StartsHigh", 1),
        ("", ["Moves", "StartsHigh"], "StartsHigh", 1),
        ("", ["Rises", "Moves"], "Rises", 4),
        ("", ["Moves", "StaysSmall"], "StaysSmall", 3),
    ],
)
def test_the_temporal_property_that_fails_is_named(check, design, properties, broken, steps):
    code, out, _ = check(f"{design}{HOLDS}also = {json.dumps(properties)}", "--json")
    (story,) = (model["counterexample"] for model in json.loads(out)["models"])
    assert (code, story["breach"]["name"], len(story["steps"])) == (1, broken, steps)


def test_a_loop_is_told_with_the_step_that_closes_it(check):
    falls = FALLS + 'breaks = { ReachesLimit = "small" }'
    code, out, _ = check(falls, "--variant", "it", "--json")
    (story,) = (model["counterexample"] for model in json.loads(out)["models"])
    assert (code, story["loops_to"]) == (1, 0)
    assert [step["action"] for step in story["steps"]] == ["Init", "Up", "Falls"]


def test_deep_models_resume_until_the_spec_changes(check):
    variant = "holds = { small = 3, large = 10 }"
    assert "Reusing" not in check(variant, "--deep")[2]
    code, out, err = check(variant, "--deep")
    assert (code, "holds, 10 states" in out, "Reusing" in err) == (0, True, True)
    (layout.SPECS / "Counter.tla").write_text(SPEC.replace("n < Limit", "n <= Limit"))
    code, out, _ = check(variant, "--deep")
    assert code == 1, out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "Nothing"], "choose from"),
        (["check", "RelSizeCache", "--variant", "nothing"], "zero-on-create"),
        (["check", "--variant", "stock"], "exactly one SPEC"),
        (["record", "nothing", "--out", "x"], "RelSizeCache/crash-recovery"),
        (["record", "unlogged", "--out", "x", "--bindir", "."], "no postgres"),
        (["mutants", "--mutant", "nothing"], "zero-on-create"),
        (["mutants", "--mutant", "nothing", "--mutant", "zero-on-create"], "nothing"),
    ],
)
def test_bad_usage(pgspec, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    code, _, err = pgspec(*arguments)
    assert code == 2
    assert message in err
    assert not list(tmp_path.iterdir())


def test_the_posted_design_is_refuted_in_postgresql_terms(pgspec):
    code, out, _ = pgspec("check", "RelSizeCache", "--variant", "zero-on-create")
    said = " ".join(out.split())
    assert code == 1
    assert "visibilitymap_prepare_truncate believes the cached 0" in said
    assert "The pool still holds FSM block 0" in said


def test_list_names_variants_and_scenarios(pgspec):
    (spec,) = json.loads(pgspec("list", "RelSizeCache", "--json")[1])["specs"]
    posted = next(item for item in spec["variants"] if item["name"] == "zero-on-create")
    assert set(posted["breaks"]) == {"NoStaleVisibilityBit", "NoBufferOutlivesBlock"}
    assert "standby-restart" in pgspec("list")[1]


def test_values_as_tlc_prints_them():
    state = values.state(
        '/\\ a = [x |-> {1, -2}, y |-> <<"q\\"", TRUE>>]\n/\\ b = (<<1>> :> m @@ [k |-> 1] :> 0..1)'
    )
    assert state["a"] == {"x": (1, -2), "y": ('q"', True)}
    assert list(state["b"].items()) == [((1,), "m"), ({"k": 1}, (0, 1))]
