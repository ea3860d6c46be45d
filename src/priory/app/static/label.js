// Label: one suggested row at a time.

import { Desk } from "./desk.js";
import { counted, h, notice, waiting } from "./dom.js";
import { ask, change, FEW_CLASSES, report, store } from "./store.js";

let seen = {}; // the state when the row was drawn

const desk = new Desk({
  onPick: (label) => act("label", { row: desk.card.row, was: desk.card.label, label }),
  aside: { name: "Skip", action: () => act("skip", { row: desk.card.row }) },
});

async function act(name, body) {
  const reply = await change(name, { ...body, next: true }, load);
  if (reply) show(reply);
  return reply;
}

async function load() {
  seen = { ...seen, isLoading: true };
  await ask("next").then(show, report);
  seen.isLoading = false;
}

function show({ card, state }) {
  seen = { revision: state.revision, lesson: state.lesson };
  if (card) {
    const isPending = state.lesson === null && state.labeled > 0;
    desk.show(card, { offered: card.guess, isPending });
    return;
  }
  const { skipped } = state.sources;
  const back = h("button", { onclick: () => act("unskip") }, "Bring them back");
  const check = h("a.button", { href: "#check" }, "Check the labels");
  const finish = h("a.button.primary", { href: "#finish" }, "Finish");
  desk.showInstead(
    skipped
      ? notice("No row is left to suggest", `You skipped ${counted(skipped, "row")}.`, back, finish)
      : notice("Every row has a label", "Some may be worth a second look.", check, finish),
  );
}

export const label = {
  element: desk.element,
  takes: (event) => desk.takes(event),
  enter() {
    if (!desk.card) desk.showInstead(waiting("Opening the file…"));
    desk.element.focus();
    return load();
  },
  undone: load,
  update(state) {
    if (store.isSaving || seen.isLoading || seen.revision === undefined) return;
    // A row's keys never change under the user's fingers, but it may get its first guess.
    const isFirstGuess = desk.card && !desk.card.guess && state.lesson !== seen.lesson;
    const isUntouched = !desk.picker.isSearching && !desk.picker.chosen?.size;
    const keysStay = state.classes.length <= FEW_CLASSES || desk.picker.isPending;
    if (state.revision !== seen.revision || (isFirstGuess && isUntouched && keysStay)) load();
  },
};
