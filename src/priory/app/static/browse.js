// Browse: all rows, searched and filtered, and labeled one by one or all at once.

import { Desk } from "./desk.js";
import { counted, dialog, fill, h, icon, number, percent, redraw } from "./dom.js";
import { Picker } from "./picker.js";
import { ask, change, chips, report, SOURCES, store } from "./store.js";

const TYPING_PAUSE = 150; // milliseconds
const CONFIDENCES = {
  "": ["Any confidence", {}],
  sure: ["95% or more", { from: 0.95 }],
  likely: ["80% or more", { from: 0.8 }],
  unsure: ["Under 80%", { under: 0.8 }],
  doubtful: ["Under 50%", { under: 0.5 }],
  novel: ["Fits no class", { novel: true }],
};
const LABELS = {
  "": "All rows",
  unlabeled: "Unlabeled",
  labeled: "Labeled",
  hand: "Labeled by hand",
  bulk: "Labeled in bulk",
  file: "Labeled in the file",
  model: "Filled earlier",
  checked: "Checked",
  skipped: "Skipped",
};
const ORDERS = { row: "File order", doubtful: "Least sure first", sure: "Surest first" };

let page = null;
let seen = null;
let nSearches = 0;
let timer;

const option = ([value, name]) => h("option", { value }, name);
const select = (name, options) =>
  h("select", { "aria-label": name, onchange: () => find() }, options.map(option));

const words = h("input", {
  type: "search",
  "aria-label": "Search the rows",
  placeholder: 'Search: words, "a phrase", -without',
  oninput() {
    clearTimeout(timer);
    all.disabled = true;
    timer = setTimeout(find, TYPING_PAUSE);
  },
});
const filters = {
  class: select("Class", []),
  confidence: select(
    "Confidence",
    Object.entries(CONFIDENCES).map(([id, [name]]) => [id, name]),
  ),
  source: select("Source of the label", Object.entries(LABELS)),
  order: select("Order", Object.entries(ORDERS)),
};
const summary = h("p", { role: "status" });
const guessing = h("span.muted");
const all = h("button.primary", { onclick: labelAll, disabled: true }, "Label all…");
const pager = h("div.pager");
const table = h("div.table");
const element = h(
  "div.browse",
  { tabindex: -1 },
  h("div.filters", null, h("div.search", null, icon("search"), words), Object.values(filters)),
  h("div.panel", null, h("header", null, summary, guessing, pager, all), table),
);

const stamp = (state) => `${state.revision} ${state.lesson} ${state.swept === 1}`;

async function find(start = 0) {
  const mine = ++nSearches;
  seen = stamp(store.state);
  for (const each of Object.values(filters)) each.classList.toggle("set", each.selectedIndex > 0);
  try {
    let found = await ask("find", {
      words: words.value,
      class: filters.class.value || null,
      source: filters.source.value || null,
      order: filters.order.value,
      ...CONFIDENCES[filters.confidence.value][1],
    });
    if (start && start < found.total) found = await ask("rows", { search: found.search, start });
    if (mine === nSearches) show(found);
  } catch (error) {
    report(error);
  }
}

function turn(step) {
  const start = page.start + step * page.size;
  if (start < 0 || start >= page.total) return;
  ask("rows", { search: page.search, start }).then(show, () => find(start));
}

/** A cell comes in parts, of which every second one is what was searched for. */
function marked(cell) {
  return cell.map((part, at) => (at % 2 ? h("mark", null, part) : part));
}

function line(row) {
  const note = [!row.label && row.guess && percent(row.confidence), SOURCES[row.source]];
  const opener = h(
    "button.plain",
    { "aria-label": `Open row ${row.row + 1}` },
    number(row.row + 1),
  );
  const answer = row.label ? chips(row.label) : row.guess && chips(row.guess, "guessed");
  return h(
    "tr",
    { onclick: () => getSelection().isCollapsed && open(row.row) },
    h("th", { scope: "row" }, opener),
    h(
      "td.answer",
      null,
      h("div", null, answer, h("span.muted", null, note.filter(Boolean).join(" · "))),
    ),
    row.cells.map((cell, at) =>
      h(page.columns[at].text ? "td.prose" : "td", null, h("div", { dir: "auto" }, marked(cell))),
    ),
  );
}

function show(found) {
  const stays = page?.start === found.start && page.rows[0]?.row === found.rows[0]?.row;
  page = found;
  const { total, labeled, start, rows, columns, hidden } = page;
  const unlabeled = total > 0 && h("span.muted", null, ` · ${number(total - labeled)} unlabeled`);
  fill(summary, h("b", null, counted(total, "row")), unlabeled);
  all.disabled = !total;
  const step = (name, sign, by, disabled) =>
    h("button.round", { "aria-label": name, disabled, onclick: () => turn(by) }, sign);
  redraw(
    pager,
    [start, total],
    () =>
      total > page.size && [
        step("Previous page", "‹", -1, !start),
        h("span.muted", null, `${number(start + 1)}–${number(start + rows.length)}`),
        step("Next page", "›", 1, start + rows.length === total),
      ],
  );
  const names = ["Row", store.state.column, ...columns.map(({ name }) => name)];
  redraw(table, [rows, columns, store.state.classes.length], () => [
    total
      ? h(
          "table",
          null,
          h(
            "thead",
            null,
            h(
              "tr",
              null,
              names.map((name) => h("th", { scope: "col" }, name)),
            ),
          ),
          h("tbody", null, rows.map(line)),
        )
      : h(
          "div.notice",
          null,
          h("h2", null, "No row matches"),
          h("button", { onclick: () => filter({}) }, "Clear the filters"),
        ),
    total > 0 &&
      hidden > 0 &&
      h("p.muted.small", null, `Open a row to see ${counted(hidden, "more column")}.`),
  ]);
  if (!stays) table.scrollTop = 0;
}

async function open(row) {
  const reply = await ask("row", { row }).catch(report);
  if (!reply) return;
  const { card } = reply;
  const give = async (label) => {
    const saved = await change("label", { row, was: card.label, label });
    if (saved) box.close();
    return saved;
  };
  const aside = card.label
    ? { name: "Clear the label", key: false, action: () => give(null) }
    : { name: "Cancel", key: false, action: () => box.close() };
  const desk = new Desk({ onPick: give, aside });
  desk.show(card, {
    offered: card.label ?? card.guess,
    first: card.label ?? [],
    verb: card.label ? "Keep" : "Accept",
  });
  const onKey = (event) => desk.takes(event) && event.preventDefault();
  const box = dialog("Label this row", desk.element, { kind: "large", onKey });
}

function labelAll() {
  const { search, total, labeled } = page;
  const replace = h("input", { type: "checkbox", checked: labeled === total });
  const picker = new Picker({
    async onPick(label) {
      const saved = await change("bulk", { search, label, replace: replace.checked });
      if (saved) box.close();
      return saved;
    },
  });
  picker.show({});
  const content = h(
    "div.bulk",
    null,
    h(
      "p.muted",
      null,
      `Choose their ${store.state.tags ? "tags" : "class"}. They are marked as labeled in bulk, and one undo takes it all back.`,
    ),
    labeled > 0 &&
      h("label", null, replace, `Include the ${counted(labeled, "row")} with a label already`),
    picker.element,
  );
  const onKey = (event) =>
    !event.ctrlKey && !event.metaKey && picker.takes(event) && event.preventDefault();
  const box = dialog(`Label all ${counted(total, "matching row")}`, content, {
    kind: "medium",
    onKey,
  });
}

function listClasses({ classes }) {
  const names = classes
    .map(({ name }) => name)
    .toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const chosen = filters.class.value;
  redraw(filters.class, names, () => [["", "Any class"], ...names.map((n) => [n, n])].map(option));
  if (filters.class.value !== chosen) filters.class.value = names.includes(chosen) ? chosen : "";
}

/** Shows the rows that these filters, and no others, let through. */
export function filter(wanted) {
  listClasses(store.state);
  words.value = "";
  for (const [name, each] of Object.entries(filters))
    each.value = wanted[name] ?? each.options[0].value;
  if (store.view === "browse") find();
  else location.hash = "browse";
}

export const browse = {
  element,
  enter() {
    listClasses(store.state);
    element.focus();
    return find();
  },
  takes(event) {
    const { key, target } = event;
    if (target.matches("select") || event.ctrlKey || event.metaKey || event.altKey) return false;
    if (key === "ArrowDown" || key === "ArrowUp") {
      const rows = [...table.querySelectorAll("tbody button")];
      (
        rows[rows.indexOf(target) + (key === "ArrowDown" ? 1 : -1)] ??
        (key === "ArrowUp" ? words : target)
      ).focus();
      return true;
    }
    if (target === words) return false;
    if (key === "PageDown" || key === "PageUp") turn(key === "PageDown" ? 1 : -1);
    else if (/^[\p{L}\p{N}/]$/u.test(key)) words.focus();
    return ["PageDown", "PageUp", "/"].includes(key);
  },
  update(state) {
    listClasses(state);
    guessing.textContent =
      state.model && state.learned && state.swept < 1
        ? `Guessing… ${Math.round(100 * state.swept)}%`
        : "";
    if (page && seen !== stamp(state) && !document.querySelector("dialog[open]")) find(page.start);
  },
};
