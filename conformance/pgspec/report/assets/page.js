// Steps through the timelines that page.py packs. Their text reaches the page only as text nodes.
"use strict";

const HUES = 6;
const PAGE = 10;
const byId = (id) => document.getElementById(id);
const timelines = JSON.parse(byId("timelines").textContent);

// The result on show; its timeline, if any; the rows that pass the filter, and their elements.
let result, timeline, shown, elements, chosen;

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

const count = (number) => number.toLocaleString("en");
const isTrace = () => timeline.unit === "event";
const lanesOf = (rows) => [...new Set(rows.map((row) => timeline.lanes.get(row.lane)).filter(Boolean))];
const failing = () => (timeline.failure ? timeline.rows.at(-1) : undefined);
const causing = () => timeline.rows.find((row) => row.n === timeline.cause);
const stateOf = (row) => (row.state ?? []).map((index) => timeline.lines[index]);
const changesOf = (row) => stateOf(row).filter(([, before, after]) => before !== after);
const repeats = (row) =>
  timeline.loopsTo != null && (row.n > timeline.loopsTo || row === failing());

function tinted(element, lane) {
  if (lane) element.style.setProperty("--hue", `var(--lane-${lane.hue})`);
  return element;
}

// Results

function showResult(name, number) {
  result = name;
  timeline = timelines[name];
  for (const part of document.querySelectorAll("[data-case]")) part.hidden = part.dataset.case !== name;
  if (byId("case")) byId("case").value = name;
  byId("stepper").hidden = !timeline;
  byId("screen").classList.toggle("stepping", Boolean(timeline));
  if (!timeline) return;

  const objects = [...new Set(timeline.rows.flatMap((row) => row.objects))].sort();
  byId("filter").replaceChildren(
    new Option(isTrace() ? "All objects" : "Anything", ""),
    ...objects.map((object) => new Option(object, object)),
  );
  byId("filter").parentElement.hidden = !objects.length;
  byId("filter-name").textContent = isTrace() ? "Object" : "Steps that change";
  byId("to-failure").hidden = !timeline.failure;
  byId("to-cause").hidden = [undefined, failing()].includes(causing());
  byId("rows").className = isTrace() ? "events" : "steps";
  const row = timeline.rows.find((other) => other.n === number) ?? causing() ?? timeline.rows.at(-1);
  const focus = objects.includes(timeline.focus) && passes(row, timeline.focus) ? timeline.focus : "";
  // The processes that matter most get colours of their own.
  timeline.lanes ??= assignLanes(timeline.rows);
  const first = timeline.rows.filter((other) => passes(other, focus));
  lanesOf([...first, ...timeline.rows]).forEach((lane, index) => (lane.hue = index % HUES));
  filter(focus, row);
}

// An event without an object, such as a crash, bears on every object.
function passes(row, object) {
  return !object || row.objects.includes(object) || (isTrace() && !row.objects.length);
}

function filter(object, near = shown[chosen]) {
  byId("filter").value = object;
  shown = timeline.rows.filter((row) => passes(row, object));
  byId("note").textContent = timeline.note + (object ? ` The filter leaves ${count(shown.length)}.` : "");
  drawLanes(object);
  choose(Math.max(shown.findLastIndex((row) => row.n <= near.n), 0), "center");
}

// Lanes

// A lane for each process. After a restart, new processes take the lanes of the old ones.
function assignLanes(rows) {
  const lanes = new Map();
  let busy = new Set();
  for (const row of rows.filter((other) => other.lane)) {
    if (isTrace() && row.action === "Start") busy = new Set();
    if (!lanes.has(row.lane)) {
      const [, name, pid] = (isTrace() && row.lane.match(/^(.*) (\d+)$/)) || [, row.lane, ""];
      const free = [...lanes.values()].find((lane) => lane.name === name && !busy.has(lane));
      lanes.set(row.lane, free ?? { name, pids: [] });
      lanes.get(row.lane).pids.unshift(pid);
    }
    busy.add(lanes.get(row.lane));
  }
  return lanes;
}

function drawLanes(object) {
  const lanes = lanesOf(shown);
  byId("board").style.setProperty("--lanes", Math.max(lanes.length, 1));
  spaceLanes();
  byId("lanes").replaceChildren(...lanes.map(laneHeading));
  elements = shown.map((row, index) => rowElement(row, index, lanes, object));
  const parts = elements.flatMap((element, index) => {
    const skipped = shown[index].n - (index ? shown[index - 1].n : 0) - 1;
    return isTrace() && !object && skipped > 0 ? [gap(skipped), element] : [element];
  });
  byId("rows").replaceChildren(...parts);
}

function spaceLanes() {
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const room = byId("board").clientWidth / rem - 34;
  const gaps = Math.max(lanesOf(shown).length - 1, 1);
  const pitch = Math.min(Math.max(room / gaps, gaps < 5 ? 7 : 4.5), 20);
  byId("board").style.setProperty("--pitch", `${Math.round(pitch * rem)}px`);
}

function laneHeading(lane) {
  const pids = lane.pids.join(", ");
  const heading = tinted(make("div", "", lane.name, pids && make("small", "", pids)), lane);
  heading.title = `${lane.name} ${pids}`;
  return heading;
}

function gap(skipped) {
  const element = make("div", "gap", make("span", "", `${count(skipped)} not shown`));
  element.setAttribute("aria-hidden", "true");
  return element;
}

function rowElement(row, index, lanes, object) {
  const failed = row === failing();
  const lane = timeline.lanes.get(row.lane);
  const asides = isTrace()
    ? [object ? row.func : `${row.objects.join("")} ${row.func}`]
    : changesOf(row).filter(([, , after]) => after).map(([what, , after]) => `${what}: ${after}`);
  const card = make(
    "span",
    "card",
    make("span", "unseen", `${row.lane}: `),
    row === causing() && !failed && make("span", "tag", "Cause"),
    failed && make("span", "tag", timeline.loopsTo == null ? "Fails" : "For ever"),
    row.text,
    ...asides.map((aside) => make("code", "", ` ${aside}`)),
  );
  card.style.setProperty("--lane", Math.max(lanes.indexOf(lane), 0));
  const number = make("span", "number", repeats(row) ? `↻ ${row.n}` : count(row.n));
  const element = make("div", "row", number, tinted(card, lane));
  element.classList.toggle("failure", failed);
  element.classList.toggle("cause", row === causing());
  element.classList.toggle("loop", repeats(row));
  element.id = `row-${row.n}`;
  element.setAttribute("role", "option");
  element.setAttribute("aria-selected", "false");
  element.addEventListener("click", () => choose(index));
  return element;
}

function choose(index, block = "nearest") {
  elements[chosen]?.setAttribute("aria-selected", "false");
  chosen = Math.min(Math.max(index, 0), shown.length - 1);
  const element = elements[chosen];
  element.setAttribute("aria-selected", "true");
  byId("rows").setAttribute("aria-activedescendant", element.id);
  byId("back").disabled = chosen === 0;
  byId("forward").disabled = chosen === shown.length - 1;
  inspect(shown[chosen]);
  bringIntoView(element, block);
}

// Not scrollIntoView, which would move the page as well.
function bringIntoView(element, block) {
  const board = byId("board");
  const [frame, row] = [board.getBoundingClientRect(), element.getBoundingClientRect()];
  const top = frame.top + byId("lanes").offsetHeight;
  const bottom = frame.top + board.clientHeight;
  if (block === "center") board.scrollTop += (row.top + row.bottom - top - bottom) / 2;
  else board.scrollTop += Math.min(row.top - top - 30, 0) + Math.max(row.bottom - bottom + 30, 0);
  const left = element.lastChild.getBoundingClientRect().left - frame.left;
  if (left < 0 || left > board.clientWidth - 200) board.scrollLeft += left - board.clientWidth / 3;
}

// The chosen step

function inspect(row) {
  const title = `${isTrace() ? "Event" : "Step"} ${count(row.n)} `;
  const failure = row === failing() && timeline.failure;
  byId("inspector").replaceChildren(
    make("h2", "", title, tinted(make("span", "", row.lane), timeline.lanes.get(row.lane))),
    make("p", "", row.text),
    ...(failure ? [verdict(failure)] : []),
    places(row),
    ...state(row, failure),
    ...source(row),
  );
}

function table(rows) {
  const lines = rows.map(([name, value, className]) => {
    const heading = make("th", "", name);
    heading.scope = "row";
    return make("tr", className, heading, make("td", "", value));
  });
  return make("table", "", make("tbody", "", ...lines));
}

function verdict(failure) {
  const last = timeline.rows.at(-1).n;
  const loop =
    timeline.loopsTo === last
      ? "After this step, nothing changes any more."
      : `Steps ${timeline.loopsTo + 1} to ${last} repeat for ever.`;
  const values = failure.values?.length && table(failure.values);
  const formula = () => [make("summary", "", "The formula that is false"), make("code", "", failure.formula)];
  return make(
    "div",
    "verdict",
    make("strong", "", failure.title),
    make("p", "", failure.rule),
    timeline.loopsTo != null && make("p", "", loop),
    failure.formula ? make("details", "", ...formula(), values) : values,
  );
}

function places(row) {
  const action = timeline.actions?.[row.action];
  const place = (title, name, at) =>
    make("div", "", make("h3", "", title), make("code", "", name), make("code", "faint", at));
  return make(
    "div",
    "beside",
    row.func && place("In C", row.func, row.at),
    place("In the spec", action?.name ?? row.action, action?.at ?? timeline.spec),
  );
}

function state(row, failure) {
  const object = isTrace() && (row.objects[0] ?? timeline.focus);
  const when = failure?.refused ? "before" : "after";
  const doubt = row.possible ? `: one of ${count(row.possible)} that are possible` : "";
  const heading = make("h3", "", `State${object ? ` of ${object}` : ""} ${when} it${doubt}`);
  if (!row.state) return [heading, make("p", "faint", "Not known for this event.")];
  const lines = stateOf(row).map(([what, before, after]) =>
    before === after ? [what, after] : [what, changed(before, after), "changed"],
  );
  return [heading, lines.length ? table(lines) : make("p", "faint", "Nothing to show.")];
}

// The new value, with the parts that the old one lacks marked, and under it the old one.
function changed(before, after) {
  const parts = (value) => value.split(/([,;] )/);
  const old = new Set(parts(before));
  const marked = parts(after).map((part, index) =>
    index % 2 || !part || !before || old.has(part) ? part : make("mark", "", part),
  );
  return make("span", "", ...marked, make("span", "was", before ? ` was: ${before}` : " new"));
}

function source(row) {
  const action = timeline.actions?.[row.action];
  return [
    ...(row.fields ? [make("h3", "", "Logged"), make("pre", "", `${row.action} ${row.fields}`)] : []),
    ...(action ? [make("h3", "", "The spec's action"), make("pre", "source", action.text.join("\n"))] : []),
  ];
}

// Input

function seek(direction, wanted) {
  for (let index = chosen + direction; shown[index]; index += direction) {
    if (wanted(shown[index])) return choose(index);
  }
}

function jump(row) {
  if (!row) return;
  const object = byId("filter").value;
  filter(passes(row, object) ? object : "", row);
}

const sameLane = (row) => row.lane === shown[chosen].lane;
const LETTERS = {
  j: () => choose(chosen + 1),
  k: () => choose(chosen - 1),
  n: () => seek(1, sameLane),
  p: () => seek(-1, sameLane),
  c: () => seek(-1, (row) => changesOf(row).length),
  o: () => filter(byId("filter").value ? "" : (shown[chosen].objects[0] ?? "")),
  f: () => jump(failing()),
  w: () => jump(causing()),
  ArrowRight: () => choose(chosen + 1),
  ArrowLeft: () => choose(chosen - 1),
};
// Elsewhere on the page, these keys scroll it.
const IN_THE_LANES = {
  ArrowDown: LETTERS.j,
  ArrowUp: LETTERS.k,
  PageDown: () => choose(chosen + PAGE),
  PageUp: () => choose(chosen - PAGE),
  Home: () => choose(0),
  End: () => choose(shown.length - 1),
};

document.addEventListener("keydown", (event) => {
  if (!timeline || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLSelectElement) return;
  const inLanes = event.target.closest("#board, .buttons");
  const act = LETTERS[event.key] ?? (inLanes && IN_THE_LANES[event.key]);
  if (!act) return;
  event.preventDefault();
  act();
});

function follow() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const name = asked.get("result");
  const known = /^\d+$/.test(name) && Number(name) < timelines.length;
  if (result !== undefined && !known) return;
  const first = document.querySelector("[data-case]").dataset.case;
  showResult(known ? String(Number(name)) : first, asked.has("at") ? Number(asked.get("at")) : undefined);
  if (known) scrollTo(0, 0);
  if (timeline) byId("rows").focus({ preventScroll: true });
}

byId("back").addEventListener("click", LETTERS.k);
byId("forward").addEventListener("click", LETTERS.j);
byId("to-failure").addEventListener("click", LETTERS.f);
byId("to-cause").addEventListener("click", LETTERS.w);
byId("filter").addEventListener("change", (event) => filter(event.target.value));
byId("case")?.addEventListener("change", (event) => showResult(event.target.value));
byId("chooser")?.removeAttribute("hidden");
// A link to the result that the address already names would otherwise do nothing.
byId("results")?.addEventListener("click", (event) => event.target.hash === location.hash && follow());
addEventListener("hashchange", follow);
addEventListener("resize", () => timeline && spaceLanes());
follow();
