// The session's state, and the requests that change it.

import { h } from "./dom.js";

export const store = { state: null, view: "label", isOffline: false, isSaving: false };

export const FEW_CLASSES = 9; // each of which has a key and a color of its own
const HUES = [265, 55, 160, 335, 210, 100, 300, 20, 130];

const listeners = [];
let nAsked = 0;
let nShown = 0;

export const subscribe = (listener) => listeners.push(listener);

export function publish() {
  for (const listener of listeners) listener(store.state);
}

export async function ask(name, body = {}) {
  const turn = ++nAsked;
  const request = { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${name}`, request).catch(() => null);
  const reply = await response?.json().catch(() => null);
  store.isOffline = !reply || response.status === 403;
  // Replies can overtake each other.
  const ahead = (reply?.state?.revision ?? -1) - (store.state?.revision ?? -1);
  if (reply?.state && (ahead > 0 || (ahead === 0 && turn > nShown))) {
    store.state = reply.state;
    nShown = turn;
  }
  publish();
  if (store.isOffline) throw new Error("priory is not running");
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

/** Makes one change at a time. The reply comes once it is on disk; a failure is shown. */
export async function change(name, body, onConflict) {
  if (store.isSaving) return null;
  store.isSaving = true;
  try {
    const reply = await ask(name, body);
    report(null);
    return reply;
  } catch (error) {
    report(error);
    if (error.status === 409) await onConflict?.();
    return null;
  } finally {
    store.isSaving = false;
  }
}

export function report(error) {
  const text = error ? `${error.message[0].toUpperCase()}${error.message.slice(1)}.` : "";
  const inDialog = document.querySelector("dialog[open] .failure");
  if (inDialog) inDialog.textContent = text;
  store.failure = inDialog || store.isOffline ? "" : text;
  publish();
}

/** The first hues are as unlike as can be; later ones are a golden angle apart. */
export function hue(name) {
  const at = store.state.classes.findIndex((each) => each.name === name);
  return HUES[at] ?? (137.5 * at) % 360;
}

export const dot = (name) => h("span.dot", { "--hue": hue(name) });

export function chips(answer, kind = "given") {
  if (!answer.length) return h(`span.chip.none.${kind}`, null, "no tag");
  return answer.map((name) => h(`span.chip.${kind}`, { "--hue": hue(name), title: name }, name));
}

export const SOURCES = {
  file: "from the file",
  hand: "by hand",
  checked: "checked",
  bulk: "in bulk",
  model: "filled earlier",
  skipped: "skipped",
};
