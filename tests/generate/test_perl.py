"""The text of a TAP test."""

import subprocess

import pytest

from pgspec.generate import perl, settings
from pgspec.generate import steps as s
from pgspec.toolchain import system

AWKWARD = [
    "",
    "plain",
    "it's",
    'say "no"',
    "$ENV{HOME} @{[ 6 * 7 ]} ${\\ 42}",
    "} . 42 . q{",
    "ends in a backslash\\",
    "\\'",
    "two\nlines\r\n\tand a tab\x00",
    "\n__END__\n=pod\n",
    "[0]::x->{y}'s",
    "zażółć",
]


@pytest.fixture(scope="module")
def evaluate():
    system.require(system.FOR_SUITES)

    def run(program):
        command = ["perl", "-Mstrict", "-Mwarnings=FATAL,all", "-"]
        return subprocess.run(
            command, input=program.encode(), capture_output=True, check=True
        ).stdout

    return run


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_perl(evaluate, text):
    around = perl.quoted((text, s.Var("v"), text))
    printed = evaluate(f"my $v = '<$v>'; print {perl.quoted(text)}, '|', {around};")
    assert printed.decode() == f"{text}|{text}<$v>{text}"


@pytest.mark.parametrize("text", [*AWKWARD, 'line 7 "elsewhere"'])
def test_text_stays_a_comment(text):
    script = s.Script([s.Note(text)], "it", [])
    lines = perl.tap_test(script, [text]).splitlines()
    plain = perl.tap_test(s.Script([], "it", []), []).splitlines()
    assert [x for x in lines if x and x[0] != "#"] == [x for x in plain if x]
    assert not any(line.startswith("# line 7") for line in lines)


def test_a_setting_stays_one_value():
    script = s.Script([s.Configure("it", {"cluster_name": "a'\nfsync = on\\"})], "it", [])
    assert r"cluster_name = 'a''\\nfsync = on\\\\'" in perl.tap_test(script, [])


def test_a_name_that_is_no_identifier_is_refused():
    with pytest.raises(ValueError, match="identifiers"):
        perl.tap_test(s.Script([s.Start("a b")], "it", []), [])


def test_a_reproducer_keeps_one_check_with_what_it_needs():
    first, second = s.Var("first"), s.Var("second")
    steps = [
        s.Check("one", [s.Sql("it", ["CREATE EXTENSION pg_one"])]),
        s.Check("two", [s.Sql("it", ["CREATE EXTENSION pg_two"])]),
        s.Remember(first, "it", "SELECT 'for one'"),
        s.Remember(second, "it", "SELECT 'for two'"),
        s.Check("one", [s.Expect("it", "SELECT 1", first, "one holds")]),
        s.Check("two", [s.Expect("it", "SELECT 2", second, "two holds")]),
    ]
    text = perl.tap_test(s.Script(steps, "it", []).only("one"), ["A test."])
    assert "two" not in text
    assert "EXTRA_INSTALL must include: contrib/pg_one" in text
    assert "is($result, $first, 'one holds');" in text
    assert "my $first = " in text


def test_a_test_has_just_the_helpers_that_it_calls():
    text = perl.tap_test(s.Script([s.CatchUp("standby", "primary")], "standby", []), [])
    helpers = [line for line in text.splitlines() if line.startswith("sub ")]
    assert helpers == ["sub catch_up", "sub wait_until", "sub wait_for"]
    assert "pass('no server has died or hung');" in text


def test_only_the_settings_that_a_failure_needs_are_named():
    script = s.Script([s.Init("it", {"jit": False, "fsync": True}, checksums=False)], "it", [])
    script = settings.imposed(script, {"new_feature": "on"})

    def still_fails(plainer):
        return {"data_checksums", "new_feature"} <= settings.of(plainer, True).keys()

    needed = {"data_checksums": "off", "new_feature": "on"}
    assert settings.needed(script, True, still_fails) == (needed, True)
    everything = needed | {"jit": "off", "fsync": "on"}
    assert settings.needed(script, True, lambda plainer: None) == (everything, False)
    assert "data_checksums" not in settings.of(script, checksums_by_default=False)
