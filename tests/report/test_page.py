"""The page, in a real browser."""

import json
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from pgspec import layout
from pgspec.errors import NoVerdict
from pgspec.report import page as page_module
from pgspec.toolchain import system
from pgspec.verdicts.review import Blame, Hunk

BROWSERS = ("google-chrome", "chromium", "chromium-browser")
NEEDS = [
    system.Need(
        "chromium", ("chromium",), lambda: next(filter(None, map(shutil.which, BROWSERS)), None)
    ),
    system.Need("chromedriver", ("chromium-driver",), lambda: shutil.which("chromedriver")),
]
FLAGS = [
    "--headless",
    "--window-size=1280,800",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# The least contrast of any text with what is behind it, as WCAG reckons it.
LEAST_CONTRAST = """
const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((c) => c / 255)
  .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
  .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0);
const behind = (e) => getComputedStyle(e).backgroundColor.startsWith("rgba")
  ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
return Math.min(...[...document.querySelectorAll("main *")]
  .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.data?.trim()))
  .map((e) => [luminance(getComputedStyle(e).color) + 0.05, luminance(behind(e)) + 0.05])
  .map(([a, b]) => Math.max(a / b, b / a)));
"""
IN_VIEW = """
const box = arguments[0].getBoundingClientRect();
return arguments[0].contains(document.elementFromPoint(box.left + 5, box.top + box.height / 2));
"""


@pytest.fixture(scope="module")
def browser():
    try:
        program, driver = system.require(NEEDS)
    except NoVerdict as error:
        pytest.skip(f"a browser cannot be installed: {error}")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


class Page:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def text(self, selector):
        (element,) = [element for element in self.all(selector) if element.is_displayed()]
        return element.text

    def press(self, *keys):
        """The number of the step that is chosen then."""
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()
        return self.chosen()

    def chosen(self):
        (row,) = self.all('.row[aria-selected="true"]')
        card = row.find_element("class name", "card")
        # An event that has just come into view is empty until the browser has drawn a frame.
        WebDriverWait(self.browser, 30, 0.02).until(
            lambda browser: browser.execute_script(IN_VIEW, card), "the step is not in view"
        )
        return int(row.get_attribute("id").removeprefix("row-"))


@pytest.fixture
def show(browser, render):
    """Opens the report on these results, and sees that it makes no request and no complaint."""
    opened = []

    def run(**lists):
        opened.append(render("html", f"{len(opened)}.html", **lists).as_uri())
        browser.get(opened[-1])
        return Page(browser)

    browser.get("about:blank")
    browser.get_log("performance")
    yield run
    logged = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = [m["params"]["request"]["url"] for m in logged if m["method"].endswith("WillBeSent")]
    assert {url for url in asked if not url.startswith("data:")} == set(opened)
    assert browser.get_log("browser") == []


def buffers(rejection):
    return next(line.after for line in rejection.state if line.what == "shared buffers")


def test_stepping_through_a_counterexample(show, counterexamples):
    page = show(models=counterexamples)
    assert page.chosen() == 6
    assert page.text(".cause .card").count("smgr_redo finds the file") == 1
    assert page.press("f") == 11
    assert "Breaks NoStaleVisibilityBit" in page.text(".verdict")
    assert [lane.text for lane in page.all("#lanes div")] == ["primary", "startup"]
    for step, lane in zip(("#row-1", "#row-4"), page.all("#lanes div"), strict=True):
        assert abs(page.all(f"{step} .card")[0].rect["x"] - lane.rect["x"]) < 10
    assert page.press(Keys.UP, "k") == 9
    assert page.press("c") == 6
    assert page.text(".changed th") == "smgr_cached_nblocks"
    assert [mark.text for mark in page.all(".changed mark")] == ["heap 0", "FSM 0", "VM 0"]
    assert page.text(".changed .was") == "was: nothing cached"
    assert page.press(Keys.HOME, Keys.DOWN, "nnnn") == 3
    assert page.press("w") == 6


def test_a_rejected_trace(show, rejected):
    verdict = rejected()
    rejection = verdict.rejection
    page = show(traces=[verdict])
    assert page.chosen() == rejection.event["seq"]
    in_c, in_the_spec = (place.text for place in page.all(".beside div"))
    assert rejection.event["at"] in in_c
    assert "OnLookup" in in_the_spec
    assert "LookUp(e.fork, e.from, e.to" in page.all("#inspector pre")[-1].text
    assert rejection.meaning in page.text("body")
    assert Select(page.all("#filter")[0]).first_selected_option.text == rejection.object

    page.press("c")
    assert page.text(".changed th") == "shared buffers"
    now, before = page.text(".changed td").splitlines()
    assert now == buffers(rejection) != before.removeprefix("was: ")

    assert len(page.all(".row")) < rejection.event["seq"] / 2
    page.press("o")
    assert len(page.all(".row")) == rejection.event["seq"]
    other = page.all("#filter option")[1].text
    Select(page.all("#filter")[0]).select_by_visible_text(other)
    assert not page.all(".failure")
    page.all("#to-failure")[0].click()
    assert page.chosen() == rejection.event["seq"]

    grounds = set()
    for scheme in ("dark", "light"):
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        grounds.add(page.all("body")[0].value_of_css_property("background-color"))
        assert page.browser.execute_script(LEAST_CONTRAST) >= 4.5
    assert len(grounds) == 2


@pytest.mark.parametrize("filler", [5_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_a_failure_deep_in_a_trace(show, rejected, filler):
    def bury(trace, event):
        other = trace.find("Forget") | {"rel": "1/2/3"}
        at = trace.events.index(event)
        trace.events[at:at] = [dict(other) for _ in range(filler)]

    verdict = rejected(bury)
    last = verdict.rejection.event["seq"]
    page = show(traces=[verdict])
    assert page.chosen() == last > filler
    assert f"The last 1,000 of {last:,} events" in page.text("#note")
    assert Path(page.browser.current_url.removeprefix("file://")).stat().st_size < 500_000
    # What happened to the object long before is there, with its state.
    assert page.press("k") == last - filler - 1
    assert buffers(verdict.rejection) in page.text("#inspector table")
    page.press("o")
    assert len(page.all(".row")) <= page_module.LAST_EVENTS + page_module.RELATED_EVENTS
    assert page.press("j") == last - page_module.LAST_EVENTS + 1
    drawn = "return arguments[0].checkVisibility({contentVisibilityAuto: true})"
    (far_away,) = page.all(".failure .card")
    WebDriverWait(page.browser, 120).until_not(lambda b: b.execute_script(drawn, far_away))


def test_a_trace_opens_on_the_step_that_left_the_buffer(show, left_behind):
    page = show(traces=[left_behind])
    assert page.chosen() < left_behind.rejection.event["seq"]
    assert "Replays the commit that drops" in page.text(".cause .card")
    assert page.press("f") == left_behind.rejection.event["seq"]


def test_a_hunk_stays_text(show, reviewed):
    text = "</pre><img id=made src=x>"
    hunk = Hunk(patch=text, file=text, function=text, line=1, text=[f"+{text}"])
    page = show(reviews=[reviewed({"blame": Blame(basis="only-hunk", hunks=[hunk])})])
    assert not page.all("img")
    assert page.text(".diff").strip() == f"+ {text}"


def test_a_restarted_server_keeps_its_lanes(show, validator):
    trace = layout.TRACES / "RelSizeCache" / "unlogged.ndjson"
    events = [json.loads(line) for line in trace.read_text().splitlines()[1:-1]]
    pids = {str(event["pid"]) for event in events if event["proc"] == "postmaster"}
    page = show(traces=[validator.validate(str(trace))])
    (lane,) = [lane for lane in page.all("#lanes div") if lane.text.startswith("postm")]
    assert len(pids) > 1
    assert all(pid in lane.get_attribute("title") for pid in pids)


def test_a_traces_text_stays_text(show, rejected):
    text = "</script><!--<img id=made src=x onerror=document.title='ran'>\"'&amp;\u202e"

    def change(trace, event):
        event |= {"func": text, "at": text, "proc": text}
        trace.header |= {"scenario": text, "build": text}

    page = show(traces=[rejected(change)])
    assert not page.all("img")
    assert text.replace("\u202e", r"\u202e") in page.all(".beside div")[0].text
    assert "</script>" in page.text("h1")


@pytest.mark.parametrize("fate", ["gone", "changed"])
def test_without_its_trace_the_page_shows_what_the_verdict_has(show, rejected, fate):
    verdict = rejected()
    Path(verdict.trace).unlink()
    if fate == "changed":
        shutil.copy(layout.TRACES / "RelSizeCache" / "unlogged.ndjson", verdict.trace)
    page = show(traces=[verdict])
    assert page.chosen() == verdict.rejection.event["seq"]
    assert len(page.all(".row")) == len(verdict.rejection.recent) + 1
    assert page.text("#note").startswith("Only the")


def test_several_results(show, validator, counterexamples):
    accepted = validator.validate(str(layout.TRACES / "RelSizeCache" / "unlogged.ndjson"))
    page = show(traces=[accepted], models=counterexamples)
    assert page.text("h1").startswith("Violation")
    Select(page.all("#case")[0]).select_by_index(1)
    assert page.text("h1").startswith("Passed")
    assert page.chosen() == accepted.events
    assert not page.all(".failure")
