// The frame around the views: which one shows, the keys that work everywhere, and what went wrong.

import { browse } from "./browse.js";
import { check } from "./check.js";
import { byId, dialog, h, icon, number, redraw } from "./dom.js";
import { finish } from "./finish.js";
import { label } from "./label.js";
import { drawProgress } from "./progress.js";
import { ask, change, report, store, subscribe } from "./store.js";

const VIEWS = { label, browse, check, finish };
const POLL = { busy: 250, idle: 1000 }; // milliseconds
const STOPPED =
  "priory has stopped. Every answer so far is saved: run the same command again, and open the address that it prints.";

let undone = null; // what to say until the next change

function enter() {
  const name = location.hash.slice(1);
  store.view = Object.hasOwn(VIEWS, name) ? name : "label";
  for (const each of Object.keys(VIEWS)) {
    byId(`view-${each}`).hidden = each !== store.view;
    document.querySelector(`nav [href="#${each}"]`).ariaCurrent =
      each === store.view ? "page" : null;
  }
  VIEWS[store.view].enter();
  refresh();
}

async function undo() {
  if (!store.state.step) return;
  const reply = await change("undo", { step: store.state.step.id });
  if (!reply) return;
  undone = { text: `Undone: ${reply.undone}`, revision: reply.state.revision };
  drawFrame(store.state);
  VIEWS[store.view].undone?.(reply.row);
}

const help = () => dialog("Keyboard", byId("shortcuts").content.cloneNode(true));

function onKey(event) {
  if (event.defaultPrevented || event.target.closest("dialog") || !store.state) return;
  const { key, target } = event;
  const isCommand = (event.ctrlKey || event.metaKey) && !event.altKey;
  const isTyping = target.matches("input:not([type=radio])") && target.value !== "";
  const names = Object.keys(VIEWS);
  if (target.matches("select") && !isCommand && !/^[\d[\]]$/.test(key)) return;
  if (isCommand) {
    if (key !== "z" || isTyping) return;
    undo();
  } else if (!VIEWS[store.view].takes(event)) {
    if (isTyping) return;
    if (key === "?") help();
    else if (key === "[" || key === "]") {
      location.hash = names.at((names.indexOf(store.view) + (key === "]" ? 1 : -1)) % names.length);
    } else if (key === "ArrowLeft" && !event.altKey && ["label", "check"].includes(store.view)) {
      if (!event.repeat) undo();
    } else return;
  }
  event.preventDefault();
}

function drawProblems(state) {
  const lasting = store.isOffline ? [STOPPED] : (state?.errors ?? []).map((error) => `${error}.`);
  const dismiss = h(
    "button.round",
    { "aria-label": "Dismiss", onclick: () => report(null) },
    icon("close"),
  );
  redraw(byId("problems"), [lasting, store.failure], () => [
    lasting.map((text) => h("p", null, text)),
    store.failure && h("p", null, store.failure, dismiss),
  ]);
}

function drawFrame(state) {
  document.title = `${state.file} · priory`;
  byId("file").textContent = state.file;
  byId("column").textContent = state.column;
  byId("doubts").hidden = !state.doubts;
  byId("doubts").textContent = number(state.doubts ?? 0);
  const activity = store.isOffline ? "Stopped" : state.learned ? "Up to date" : "Learning";
  byId("activity").textContent = byId("activity").dataset.is = activity;
  const isUndone = undone?.revision === state.revision;
  const last = isUndone
    ? undone.text
    : (state.step?.text ?? `Each answer is saved at once, in ${state.output}`);
  redraw(byId("last"), last, () => [
    state.step && !isUndone && icon("check"),
    h("span", null, last),
  ]);
  byId("undo").hidden = !state.step;
}

const refresh = () => ask("state", { view: store.view }).catch(() => {}); // it shows as offline

async function poll() {
  if (!document.hidden) await refresh();
  const { learned, audited, swept } = store.state ?? {};
  const isWaited = { browse: swept < 1, check: !audited }[store.view];
  setTimeout(poll, !store.isOffline && (!learned || isWaited) ? POLL.busy : POLL.idle);
}

let hasStarted = false;

subscribe((state) => {
  drawProblems(state);
  if (!state) return;
  drawFrame(state);
  drawProgress(state);
  if (!hasStarted) {
    hasStarted = true;
    enter();
  } else if (!store.isOffline) {
    VIEWS[store.view].update(state);
  }
});

for (const [name, view] of Object.entries(VIEWS)) byId(`view-${name}`).append(view.element);
byId("undo-key").textContent = /Mac|iP/.test(navigator.platform) ? "⌘Z" : "Ctrl Z";
// A click leaves the focus where it is, so that Enter goes on meaning the highlighted answer.
addEventListener("mousedown", (event) => {
  if (event.target.closest("button, .match") && !event.target.closest("table"))
    event.preventDefault();
});
byId("undo").addEventListener("click", undo);
byId("help").addEventListener("click", help);
addEventListener("hashchange", () => hasStarted && enter());
addEventListener("keydown", onKey);
poll();
