// Check: the labels that the audit doubts, to keep or to change.

import { Desk } from "./desk.js";
import { counted, h, notice, percent, waiting } from "./dom.js";
import { ask, change, chips, report, store } from "./store.js";

let later = [];
let seen = null;

const desk = new Desk({
  async onPick(label) {
    const { row, label: was } = desk.card;
    const reply = await change("label", { row, was, label, checked: true }, load);
    if (reply) await load();
    return reply;
  },
  aside: {
    name: "Later",
    action() {
      later.push(desk.card.row);
      load();
    },
  },
});

const stamp = (state) => `${state.doubts} ${state.audited} ${state.revision}`;

async function load(first) {
  seen = null;
  await ask("doubt", { later, first }).then(show, report);
}

const aboutClass = ({ label, guess, chances }) => [
  "Labeled ",
  chips(label),
  " but the other labels point to ",
  chips(guess, "guessed"),
  ` with ${percent(chances[0][1])}`,
];

function aboutTags({ label, guess }) {
  const missing = guess.filter((tag) => !label.includes(tag));
  const extra = label.filter((tag) => !guess.includes(tag));
  return [
    "The other labels say to",
    missing.length > 0 && [" add ", chips(missing, "guessed")],
    extra.length > 0 && [missing.length ? " and drop " : " drop ", chips(extra)],
  ];
}

function show({ card, state }) {
  seen = stamp(state);
  if (card) {
    const heading = h(
      "div.doubt",
      null,
      h("p", null, state.tags ? aboutTags(card) : aboutClass(card)),
      h("span.muted", null, `${counted(state.doubts, "label")} to check`),
    );
    desk.show(
      card,
      { offered: card.label, first: [...card.label, ...card.guess], verb: "Keep" },
      heading,
    );
  } else if (state.doubts) {
    const again = h("button.primary", { onclick: check.enter }, "See them now");
    desk.showInstead(
      notice("That is all for now", `You put off ${counted(state.doubts, "label")}.`, again),
    );
  } else if (!state.audited && !state.errors.length) {
    desk.showInstead(waiting("Judging each label by a model that did not learn from it…"));
  } else {
    const more = h("a.button", { href: "#label" }, "Label more");
    const finish = h("a.button.primary", { href: "#finish" }, "Finish");
    desk.showInstead(
      state.model && state.labeled
        ? notice(
            "No label is in doubt",
            "Each was judged by a model that did not learn from it.",
            more,
            finish,
          )
        : notice("Nothing to check yet", "Label rows of two classes or more first.", more),
    );
  }
}

export const check = {
  element: desk.element,
  takes: (event) => desk.takes(event),
  enter() {
    later = [];
    desk.element.focus();
    return load();
  },
  undone: load,
  update(state) {
    if (!desk.card && seen && seen !== stamp(state) && !store.isSaving) load();
  },
};
