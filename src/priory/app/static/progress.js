// The side panel, which tells when to stop: accuracy, what can be filled, and the classes.

import { filter } from "./browse.js";
import { byId, counted, dialog, h, icon, number, percent, redraw } from "./dom.js";
import { change, dot, FEW_CLASSES, hue, publish, store } from "./store.js";

const CHART = { width: 268, height: 84, left: 30, top: 6, bottom: 16 };
const FEW = 3; // labels, under which a class is hardly known

let accuracy = JSON.parse(sessionStorage.getItem("accuracy") ?? "0.95");

export const chosenAccuracy = () => accuracy;

export function chooseAccuracy(chosen) {
  accuracy = chosen;
  sessionStorage.setItem("accuracy", JSON.stringify(chosen));
  publish();
}

export const fillable = (model) =>
  model?.fillable.find((each) => each.accuracy === accuracy).rows ?? 0;

/** A count that is scaled up from a sample shows no more digits than it has. */
export const about = (n, model) =>
  model?.sampled && n ? `~${number(Number(n.toPrecision(2)))}` : number(n);

export function shares({ rows, labeled, model }) {
  const part = (kind, n) => n > 0 && h(`span.${kind}`, { "--share": n / rows });
  return h(
    "div.shares",
    { "aria-hidden": "true" },
    part("labeled", labeled),
    part("filled", fillable(model)),
  );
}

function chart(course) {
  const { width, height, left, top, bottom } = CHART;
  const [first, last] = [course[0], course.at(-1)];
  const low = Math.floor(Math.min(...course.map((point) => point[2])) * 10) / 10;
  const high = Math.max(
    Math.ceil(Math.max(...course.map((point) => point[3])) * 10) / 10,
    low + 0.1,
  );
  const x = (n) => left + ((width - left - 5) * (n - first[0])) / (last[0] - first[0]);
  const y = (share) => top + ((height - top - bottom) * (high - share)) / (high - low);
  const trace = (points, at) => points.map((point) => `${x(point[0])},${y(point[at])}`).join("L");
  const described = `From ${percent(first[1])} at ${first[0]} labels to ${percent(last[1])} at ${last[0]}`;
  return h(
    "svg.course",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": described },
    [low, high].map((share) => [
      h("line", { x1: left, x2: width, y1: y(share), y2: y(share) }),
      h("text", { x: 0, y: y(share) + 3 }, `${Math.round(share * 100)}%`),
    ]),
    h("path.band", { d: `M${trace(course, 3)}L${trace(course.toReversed(), 2)}Z` }),
    h("path.trace", { d: `M${trace(course, 1)}` }),
    h("circle", { cx: x(last[0]), cy: y(last[1]), r: 3 }),
    h("text", { x: left, y: height - 2 }, number(first[0])),
    h("text", { x: width, y: height - 2, "text-anchor": "end" }, counted(last[0], "label")),
  );
}

/** Until there is a course to draw: the interval, on a scale from none right to all. */
const gauge = ({ accuracy: best, interval: [low, high] }) =>
  h("div.gauge", { "--low": low, "--high": high, "--best": best, "aria-hidden": "true" });

function expected({ model, lesson, labeled, sources, tags }) {
  const heading = tags
    ? h(
        "h2",
        { title: "F1 is 100% if no tag is missed and none is wrong" },
        "Expected F1 of the tags",
      )
    : h("h2", null, "Expected accuracy");
  if (!model?.interval) {
    const why =
      lesson === null && labeled
        ? "Learning from your labels…"
        : `It shows once a few rows ${tags ? "have tags" : "of two classes have labels"}.`;
    return [
      heading,
      h("p.figure.muted", null, h("b", null, "–")),
      h("p.muted.small.detail", null, why),
    ];
  }
  const [low, high] = model.interval;
  const bulk = sources.bulk > 0 && "Labels given in bulk count for less than the others.";
  return [
    heading,
    h(
      "p.figure",
      null,
      h("b", null, percent(model.accuracy)),
      h("span.muted", { title: "95% interval" }, `${percent(low)} to ${percent(high)}`),
    ),
    model.course.length > 1 ? chart(model.course) : gauge(model),
    [...model.notes, bulk].map((note) => note && h("p.muted.small.detail", null, note)),
  ];
}

function shortfall(model) {
  const best = model.fillable.findLast((level) => level.accuracy && level.rows);
  const other = best
    ? ` At ${percent(best.accuracy)}, ${about(best.rows, model)} rows can be filled.`
    : "";
  return `The labels so far cannot promise that.${other}`;
}

function ready(state) {
  const { model, rows, labeled } = state;
  const levels = (model?.fillable ?? [{ accuracy }]).map(({ accuracy: level }) =>
    h(
      "option",
      { value: String(level), selected: level === accuracy },
      level ? `${Math.round(level * 100)}% right` : "any accuracy",
    ),
  );
  let isByKey = document.activeElement.matches("select.inline");
  const choice = h(
    "select.inline",
    {
      "aria-label": "Accuracy to fill at",
      onkeydown: () => {
        isByKey = true;
      },
      onchange({ target }) {
        if (!isByKey) target.blur(); // or the next keys would go on choosing here
        chooseAccuracy(JSON.parse(target.value));
      },
    },
    levels,
  );
  const novel =
    model?.novel > 0 &&
    h(
      "button.novel",
      { onclick: () => filter({ confidence: "novel" }) },
      `${about(model.novel, model)} ${model.novel === 1 ? "row fits" : "rows fit"} no class`,
      h("span", { "aria-hidden": "true" }, "›"),
    );
  return [
    h("header", null, h("h2", null, "Can be filled"), choice),
    h(
      "p.figure",
      null,
      h("b", null, about(fillable(model), model)),
      h("span.muted", null, `of ${number(rows - labeled)} unlabeled`),
    ),
    shares(state),
    model?.unlabeled > 0 && !fillable(model) && h("p.muted.small.detail", null, shortfall(model)),
    novel,
  ];
}

function rename({ name, count }) {
  const others = store.state.classes.map((each) => each.name).filter((other) => other !== name);
  const target = () =>
    others.find((other) => other.toLowerCase() === input.value.trim().toLowerCase());
  const submit = async () =>
    (await change("rename", { old: name, new: input.value })) && box.close();
  const button = h("button.primary", { onclick: submit }, "Rename");
  const input = h("input", {
    value: name,
    list: "other-classes",
    autofocus: true,
    "aria-label": "New name",
    oninput() {
      button.textContent = target() ? "Merge" : "Rename";
    },
    onkeydown(event) {
      if (event.key === "Enter" && !event.isComposing) {
        event.preventDefault();
        submit();
      }
    },
  });
  const box = dialog(`Rename or merge ${name}`, [
    h(
      "p.muted",
      null,
      `This changes ${counted(count, "label")}. To merge, give the name of another class.`,
    ),
    h("div.bar", null, input, button),
    h(
      "datalist",
      { id: "other-classes" },
      others.map((other) => h("option", { value: other })),
    ),
  ]);
  input.select();
}

function classes({ classes: all, labeled, tags }) {
  const most = Math.max(1, ...all.map(({ count }) => count));
  const listed = all.length > FEW_CLASSES ? all.toSorted((a, b) => b.count - a.count) : all;
  const line = (each) =>
    h(
      "li",
      { "--hue": hue(each.name), "--share": each.count / most },
      h(
        "button.plain.class",
        { title: each.name, onclick: () => filter({ class: each.name }) },
        dot(each.name),
        h("span.name", null, each.name),
        h(each.count < FEW ? "span.count.few" : "span.count", null, number(each.count)),
      ),
      h(
        "button.round",
        {
          "aria-label": `Rename or merge ${each.name}`,
          title: "Rename or merge",
          onclick: () => rename(each),
        },
        icon("pencil"),
      ),
    );
  const noun = tags ? "tag" : "class";
  const title =
    all.length === 1 ? `1 ${noun}` : `${all.length || "No"} ${tags ? "tags" : "classes"}`;
  return [
    h(
      "header",
      null,
      h("h2", null, title),
      h("span.muted.small", null, `${number(labeled)} labeled`),
    ),
    h("ul", null, listed.map(line)),
  ];
}

const parts = [h("section.expected"), h("section.ready"), h("section.classes")];
byId("progress").append(...parts);

export function drawProgress(state) {
  const { model, labeled } = state;
  redraw(parts[0], [model, state.lesson === null, state.sources.bulk], () => expected(state));
  redraw(parts[1], [model, labeled, accuracy], () => ready(state));
  const scrolled = parts[2].querySelector("ul")?.scrollTop ?? 0;
  redraw(parts[2], [state.classes, labeled], () => classes(state));
  parts[2].querySelector("ul").scrollTop = scrolled;
}
