// One row, with the evidence marked.

import { h, number } from "./dom.js";
import { chips, FEW_CLASSES, hue, SOURCES, store } from "./store.js";

const SHORT = 220; // characters, up to which a text is set large
const MEDIUM = 700;
const MOST_BLANKS = 6;

const weighed = (weight) => ({
  "--weight": Math.abs(weight),
  "data-side": weight > 0 ? "for" : "against",
});

/** Evidence has its class's color, unless there are so many that two could look alike. */
function inks({ sides }) {
  if (!sides || store.state.tags || store.state.classes.length > FEW_CLASSES) return {};
  return { "--for": hue(sides[0]), "--against": sides[1] && hue(sides[1]) };
}

function text({ name, parts }, isNamed) {
  const pieces = parts.map(([part, weight]) => (weight ? h("mark", weighed(weight), part) : part));
  return h("div.text", null, isNamed && h("h3", null, name), h("p", { dir: "auto" }, pieces));
}

function field({ name, value, weight }) {
  const isBlank = !value?.trim();
  const shown = isBlank ? "–" : value;
  return h(
    isBlank ? "div.field.blank" : "div.field",
    null,
    h("dt", { title: name }, name),
    h("dd", null, weight ? h("mark", weighed(weight), shown) : shown),
  );
}

function legend(card) {
  const weights = [
    ...card.texts.flatMap(({ parts }) => parts.map(([, weight]) => weight)),
    ...card.fields.map(({ weight }) => weight),
  ];
  const side = (sign, name) =>
    weights.some((weight) => weight * sign > 0) && h("mark", weighed(sign * 0.6), name);
  if (!card.sides || !weights.some(Boolean)) return null;
  return h("p.legend", null, "Evidence for", side(1, card.sides[0]), side(-1, card.sides[1]));
}

export function drawCard(card) {
  const length = card.texts.flatMap(({ parts }) => parts).reduce((n, [part]) => n + part.length, 0);
  const size = length > MEDIUM ? "long" : length > SHORT ? "medium" : "short";
  const blanks = card.fields.filter(({ value, weight }) => !value?.trim() && !weight);
  const hidden = blanks.length > MOST_BLANKS ? blanks : [];
  const fields = card.fields.filter((each) => !hidden.includes(each));
  const isNamed = card.texts.length + card.fields.length > 1;
  return h(
    "article.card",
    { "data-row": card.row, ...inks(card) },
    h(
      "header",
      null,
      h("h2", null, `Row ${number(card.row + 1)}`),
      card.label && [chips(card.label), h("span.muted", null, SOURCES[card.source])],
      card.novel && !card.label && h("span.flag", null, "May be of a new class"),
      legend(card),
    ),
    h(
      `div.cells.${size}`,
      { tabindex: 0, role: "group", "aria-label": "The row's cells" },
      h(
        fields.length > 12 ? "div.content.wide" : "div.content",
        null,
        card.texts.map((each) => text(each, isNamed)),
        fields.length > 0 && h("dl.fields", null, fields.map(field)),
        hidden.length > 0 &&
          h("p.muted.small", null, `${number(hidden.length)} more columns are blank.`),
      ),
    ),
  );
}

/** What a screen reader says when the row comes up. */
export function spoken(card) {
  const texts = card.texts.map(({ parts }) => parts.map(([part]) => part).join(""));
  const fields = card.fields.filter(({ value }) => value).map((f) => `${f.name}: ${f.value}`);
  const guess = card.guess?.length ? ` Guess: ${card.guess.join(", ")}.` : "";
  return `Row ${card.row + 1}. ${[...texts, ...fields].join(". ").slice(0, 400)}.${guess}`;
}
