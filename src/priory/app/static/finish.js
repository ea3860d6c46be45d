// Finish: fill the rest at a chosen accuracy, and save the file and the model.

import { counted, fill, h, icon, number, percent, redraw } from "./dom.js";
import { about, chooseAccuracy, chosenAccuracy, fillable, shares } from "./progress.js";
import { ask, report, store } from "./store.js";

const element = h("div.finish", { tabindex: -1 });
let plan = null;
let result = null;
let isRunning = false;
let planned = null;

async function run() {
  if (isRunning) return;
  isRunning = true;
  report(null);
  const [accuracy, { revision }] = [chosenAccuracy(), store.state];
  const reply = await ask("finish", { accuracy }).catch(report);
  result = reply && { ...reply, state: null, accuracy, revision };
  isRunning = false;
  finish.update(store.state);
}

function level({ accuracy, rows }, model) {
  const name = accuracy ? `${Math.round(accuracy * 100)}% right` : "Every row";
  const expected =
    model.accuracy === null
      ? ""
      : store.state.tags
        ? `F1 about ${percent(model.accuracy)}`
        : `about ${percent(model.accuracy)} right`;
  const input = h("input.unseen", {
    type: "radio",
    name: "accuracy",
    checked: accuracy === chosenAccuracy(),
    onchange: () => chooseAccuracy(accuracy),
  });
  return h(
    rows ? "label.level" : "label.level.empty",
    null,
    input,
    h("span", null, name),
    h("b", null, accuracy ? about(rows, model) : number(rows)),
    h("span.muted.small", null, accuracy ? (rows ? "rows" : "needs more labels") : expected),
  );
}

function saved(kind, path, text) {
  return h(
    "li",
    null,
    h("span.tile", null, icon(kind)),
    h("div", null, h("b", null, path), h("p.muted", null, text)),
  );
}

function commands() {
  const copy = h(
    "button.quiet",
    {
      async onclick() {
        await navigator.clipboard.writeText(plan.commands.join("\n"));
        fill(copy, "Copied");
      },
    },
    "Copy",
  );
  return h(
    "section.commands",
    null,
    h("header", null, h("h3", null, "The same on the command line"), copy),
    h(
      "pre",
      null,
      plan.commands.map((command) => h("code", null, command)),
    ),
  );
}

function draw(state) {
  const { model, labeled } = state;
  if (!model) {
    const why =
      state.lesson === null
        ? "Learning from your labels…"
        : `The model needs ${state.tags ? "a few tagged rows" : "labels of two classes or more"}.`;
    return h(
      "div.notice",
      null,
      h("h2", null, "Nothing to fill with yet"),
      h("p.muted", null, why),
      h("a.button.primary", { href: "#label" }, "Label some rows"),
    );
  }
  const n = fillable(model);
  const left = model.unlabeled - n;
  const isDone = result?.revision === state.revision && result.accuracy === chosenAccuracy();
  const action = n ? `Fill ${about(n, model)} rows and save` : "Save the file and the model";
  const outcome = isDone
    ? `Filled ${counted(result.guessed, "row")}, and left ${number(result.blank)} blank. Both files are saved.`
    : !state.learned && "Learning from your latest labels…";
  return h(
    "div.content",
    null,
    h("h2", null, model.unlabeled ? "Fill the rest" : "Every row has a label"),
    model.unlabeled > 0 && [
      h(
        "p.muted",
        null,
        "Choose how accurate the filled labels must be. The model fills its surest rows, and leaves the others blank.",
        state.tags && " A row is right if all its tags are.",
      ),
      h(
        "div.levels",
        { role: "radiogroup", "aria-label": "Accuracy" },
        model.fillable.map((each) => level(each, model)),
      ),
      shares(state),
      h(
        "ul.key",
        null,
        h("li.labeled", null, `${number(labeled)} labeled`),
        h("li.filled", null, `${about(n, model)} filled by the model`),
        h("li.left", null, `${about(left, model)} left blank`),
      ),
    ],
    plan && [
      h(
        "ul.files",
        null,
        saved("file", plan.filled, "The whole file. Filled rows get a mark and a confidence."),
        saved("model", plan.model, "The model, for priory predict on new rows."),
      ),
      h(
        "div.go",
        null,
        h(
          "button.primary.large",
          { onclick: run, "aria-disabled": String(isRunning) },
          isRunning ? [h("span.spinner"), "Filling and saving…"] : action,
        ),
        h(isDone ? "p.done" : "p.muted", { role: "status" }, isDone && icon("check"), outcome),
      ),
      commands(),
    ],
  );
}

export const finish = {
  element,
  enter() {
    planned = null;
    element.focus();
    finish.update(store.state);
  },
  takes: () => false,
  update(state) {
    const wanted = `${chosenAccuracy()} ${state.revision}`;
    if (planned !== wanted) {
      planned = wanted;
      ask("plan", { accuracy: chosenAccuracy() }).then((reply) => {
        if (planned === wanted) plan = { ...reply, state: null };
        finish.update(store.state);
      }, report);
    }
    const shown = [state.model, state.lesson, state.learned, wanted, plan, result, isRunning];
    redraw(element, shown, () => draw(state));
  },
};
