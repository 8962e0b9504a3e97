// The questions and their answers. Names only ever enter the page as text.

import { Viewer } from "./viewer.js";

const $ = (id) => document.getElementById(id);
const keyOf = (point) => point.id.join("/");
const rgb = (colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

let state = { classes: [], points: [], problems: [] };
let current = null; // the marked point, with the answer that was last shown for it: null if it has no row
let shown = null; // the point whose surroundings are in view
let busy = false, finished = false, changes = 0, renaming = null, chosenMode = null, predicted = {}, viewer;
const history = [], clouds = new Map();

async function call(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("mmaad label is not running. Start it again, and carry on here.");
  });
  if (!response.ok) throw Object.assign(new Error((await response.json()).error), { status: response.status });
  return response;
}

function complain(text) {
  Object.assign($("error"), { textContent: text, hidden: !text });
}

function fetchCloud(point) {
  const key = keyOf(point);
  if (!clouds.has(key)) {
    const parsed = call(`surroundings/${key}`).then((response) => response.arrayBuffer()).then((buffer) => {
      const start = 4 + new DataView(buffer).getUint32(0, true);
      const cloud = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, start - 4))), n = cloud.count;
      return {
        ...cloud,
        xyz: new Float32Array(buffer, start, 3 * n),
        shades: new Uint8Array(buffer, start + 12 * n, 4 * n),
        rows: new Uint32Array(buffer, start + 16 * n, n),
        fileOf: new Uint32Array(buffer, start + 20 * n, n),
      };
    });
    parsed.catch(() => clouds.delete(key));
    clouds.set(key, parsed);
    if (clouds.size > 8) clouds.delete(clouds.keys().next().value);
  }
  return clouds.get(key);
}

/** The open points, starting after `point`. */
function openAfter(point) {
  const at = state.points.findIndex((other) => point && keyOf(other) === keyOf(point)) + 1;
  return [...state.points.slice(at), ...state.points.slice(0, at)].filter((other) => other.answer === "");
}

/** Keys do nothing until the point is in view, so that no answer is given blind. */
async function goTo(point) {
  current = null;
  delete document.body.dataset.point;
  if (point) {
    const slow = setTimeout(() => ($("notice").textContent = "Reading the scan…"), 200);
    try {
      viewer.show(await fetchCloud(point));
      [current, shown, predicted] = [point, point, {}];
      document.body.dataset.point = keyOf(point);
      openAfter(point).slice(0, 2).forEach(fetchCloud);
      paint();
    } finally {
      clearTimeout(slow);
    }
  }
  render();
}

/** One action at a time. One that fails leaves the page where it is. */
async function act(action, failure = "") {
  if (busy || finished) return;
  busy = true;
  try {
    complain("");
    await action();
  } catch (error) {
    complain((current && error.status !== 409 ? failure : "") + error.message);
  } finally {
    busy = false;
  }
}

async function change(path, body) {
  changes++;
  state = await (await call(path, body)).json();
  changes++;
}

async function save(point, answer) {
  try {
    await change("answer", { id: point.id, was: point.answer, answer, from: (shown ?? point).id });
  } catch (error) {
    if (error.status === 409) {
      await refresh();
      const now = state.points.find((other) => keyOf(other) === keyOf(point));
      await goTo(now ?? { ...point, answer: null });
    }
    throw error;
  }
}

const answer = (value) => current && act(async () => {
  const point = current;
  await save(point, value);
  history.push({ id: point.id, answer: value, before: point.answer });
  const question = state.points.find((other) => keyOf(other) === keyOf(shown) && other.answer === "");
  if (question && keyOf(point) !== keyOf(shown)) { // a point was clicked: keep the camera, and mark the question again
    pick({ point: question, position: viewer.position(viewer.cloud.mark) });
  } else {
    await goTo(openAfter(point.answer === "" ? point : null)[0]);
  }
}, "Not saved: ");

const undo = () => history.length && act(async () => {
  const last = history.at(-1);
  await save(last, last.before).catch((error) => {
    if (error.status === 409) history.pop();
    throw error;
  });
  history.pop();
  await goTo({ id: last.id, answer: last.before });
}, "Not undone: ");

const step = (by) => act(async () => {
  const at = state.points.findIndex((other) => shown && keyOf(other) === keyOf(shown));
  const point = state.points[current || by > 0 ? at + by : at];
  if (point) await goTo(point);
});

function pick(picked) {
  const cloud = viewer.cloud, id = picked.point?.id ?? [cloud.fileOf[picked], cloud.rows[picked]];
  current = state.points.find((other) => keyOf(other) === keyOf({ id })) ?? { id, answer: null };
  viewer.mark = picked.position ?? viewer.position(picked);
  document.body.dataset.point = keyOf(current);
  render();
}

const modes = () => [...(viewer.cloud?.modes ?? []), "height", ...(state.lesson ? ["prediction"] : [])];
const mode = () => (modes().includes(chosenMode) ? chosenMode : modes().includes("rgb") ? "rgb" : "height");

function paint() {
viewer.paint(mode(), predicted.codes, new Map(state.classes.map(({ code, colour }) => [code, rgb(colour)])));
}

let predicting = false;
async function predict() {
  if (predicting || !shown || mode() !== "prediction" || predicted.lesson === state.lesson) return;
  const [point, lesson] = [shown, state.lesson];
  predicting = true;
  try {
    const codes = new Uint16Array(await (await call(`prediction/${keyOf(point)}`)).arrayBuffer());
    if (point === shown) predicted = { lesson, codes };
  } catch (error) {
    chosenMode = null;
    complain(error.message);
  }
  predicting = false;
  document.body.dataset.lesson = predicted.lesson ?? "";
  paint();
  render();
}

function renderClasses() {
  const signature = JSON.stringify([state.classes, state.estimate, current?.answer]);
  if (signature === $("classes").dataset.signature) return;
  $("classes").dataset.signature = signature;
  $("classes").replaceChildren(...state.classes.map(({ code, name, colour, count }, n) => {
    const iou = state.estimate?.iou[code];
    const button = make(
      "button", { onclick: () => answer(code), title: `Code ${code}` },
      make("kbd", { hidden: n >= 20 }, `${n >= 10 ? "⇧" : ""}${(n + 1) % 10}`),
      make("span", { className: "name" }, name),
      make("small", {}, iou === undefined ? "" : `IoU ${iou.toFixed(0)}`),
      make("span", { className: "count" }, `${count}`),
    );
    button.style.borderLeftColor = colour;
    button.setAttribute("aria-pressed", current?.answer === code);
    const rename = () => {
      renaming = code;
      $("name").value = name;
      $("name").focus();
      $("name").select();
    };
    return make("li", {}, button, make("button", { onclick: rename, title: "Rename", className: "rename" }, "✎"));
  }));
}

function render() {
  const { points, estimate } = state, byCode = new Map(state.classes.map((entry) => [entry.code, entry]));
  const [open, skipped] = ["", "skip"].map((value) => points.filter((point) => point.answer === value).length);
  renderClasses();
  Object.assign($("bar"), { max: points.length || 1, value: points.length - open });
  $("progress").textContent = `${points.length - open - skipped} labelled, ${skipped} skipped, ${open} open.`
    + (state.asking ? " Choosing the next round…" : "");
  $("estimate").textContent = !estimate ? "An estimate of quality appears after 20 labels in two classes." : [
    `Estimate: ${estimate.miou.toFixed(0)} mIoU, and ${estimate.oa.toFixed(0)}% of points right.`,
    estimate.helps || estimate.needy.length ? "More answers should still help." : "More answers will add little.",
    estimate.needy.length ? `Weakest: ${estimate.needy.slice(0, 3).map((code) => byCode.get(Number(code))?.name).join(", ")}.` : "",
  ].join("\n");
  $("problems").textContent = state.problems.join("\n");
  $("notice").textContent = !current ? (open || state.asking || !state.problems.length ? "Choosing the points to ask about…" : "No open points are left.")
    : !state.classes.length ? "Add your first class, on the right."
    : mode() === "prediction" && !predicted.codes ? "Predicting…" : "";
  for (const button of $("modes").querySelectorAll("button")) {
    button.disabled = !modes().includes(button.dataset.mode);
    button.setAttribute("aria-pressed", button.dataset.mode === mode());
  }
  $("slice").setAttribute("aria-pressed", Boolean(viewer.sliced));
  $("where").textContent = "";
  if (current) {
    const { centre, units, files } = viewer.cloud, place = viewer.mark.map((metres, axis) => (centre[axis] + metres / units[axis]).toFixed(2));
    const status = { null: "your own point", "": "open", skip: "skipped" }[current.answer] ?? `answered ${byCode.get(current.answer)?.name}`;
    $("where").textContent = `${state.scans[current.id[0]]} at ${place.join(", ")}: ${status}`;
    viewer.dots = points.filter((point) => byCode.has(point.answer) && files.includes(point.id[0])).map((point) => (
      { point, colour: rgb(byCode.get(point.answer).colour), position: point.xyz.map((value, axis) => (value - centre[axis]) * units[axis]) }
    ));
    viewer.redraw();
  }
  predict();
}

/** A reply that was overtaken by a change is dropped. */
async function refresh() {
  const before = changes, fresh = await (await call("state")).json();
  if (before === changes) state = fresh;
}

async function poll() {
  let lost = false;
  while (!finished) {
    try {
      const before = JSON.stringify(state);
      await refresh();
      if (lost) complain("");
      lost = false;
      if (!current && openAfter(shown).length) await act(() => goTo(openAfter(shown)[0]));
      else if (!busy && before !== JSON.stringify(state)) render();
    } catch (error) {
      if (!finished && !lost && $("error").hidden) complain(error.message);
      lost = true;
    }
    await new Promise((resolve) => setTimeout(resolve, current ? 1000 : 250));
  }
}

function choose(wanted) {
  chosenMode = wanted;
  if (viewer.cloud) paint();
}

const KEYS = {
  s: () => answer("skip"),
  z: undo,
  backspace: undo,
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  escape: () => act(() => goTo(openAfter(null)[0])),
  c: () => choose(modes()[(modes().indexOf(mode()) + 1) % modes().length]),
  t: () => viewer.look(Math.PI / 2),
  v: () => viewer.look(0),
  r: () => viewer.reset(),
  x: () => (viewer.sliced = !viewer.sliced),
};

function press(key) {
  if (viewer.cloud) KEYS[key]();
  if (!busy) render();
}

function listen() {
  onkeydown = (event) => {
    const key = event.key.toLowerCase(), digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code);
    if (event.target === $("name")) return key !== "escape" || void $("name").blur();
    if (event.repeat || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
    // Where digits need Shift, as on a French keyboard, Shift with a digit is still that digit.
    const entry = digit && state.classes[((Number(digit[1]) + 9) % 10) + (event.shiftKey && key !== digit[1] ? 10 : 0)];
    if (entry) answer(entry.code);
    else if (Object.hasOwn(KEYS, key)) press(key);
    else return;
    event.preventDefault();
  };
  onclick = ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.key) press(button.dataset.key);
    if (button?.dataset.mode) {
      choose(button.dataset.mode);
      render();
    }
    button?.blur();
  };
  $("name").onblur = () => {
    if (renaming !== null) $("name").value = "";
    renaming = null;
  };
  $("naming").onsubmit = async (event) => {
    event.preventDefault();
    if (!$("name").value.trim()) return $("name").blur();
    try {
      await change("class", { name: $("name").value, ...(renaming !== null && { code: renaming }) });
      complain("");
      $("name").value = "";
      $("name").blur();
      render();
    } catch (error) {
      complain(`Not saved: ${error.message}`);
    }
  };
  $("finish").onclick = () => act(async () => {
    $("commands").textContent = (await (await call("finish", {})).json()).commands.join("\n");
    finished = true;
    $("done").showModal();
  });
}

try {
  viewer = new Viewer($("cloud"), $("marks"), (picked) => busy || finished || pick(picked));
  listen();
  poll();
} catch (error) {
  complain(error.message);
}
