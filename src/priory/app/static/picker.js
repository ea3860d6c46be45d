// Choosing a class, or a set of tags: by number key, by search, or by naming a new one.

import { fill, h, icon, key, percent } from "./dom.js";
import { dot, FEW_CLASSES, hue, store } from "./store.js";

const MATCHES = 8; // and one place for a new class
let nPickers = 0;

const folded = (name) =>
  name
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .replace(/[\s_]+/g, " ")
    .trim();

/** Lower is better: the name itself, its start, the starts of its words, anywhere in it. */
function rank(name, query) {
  const [whole, words] = [folded(name), query.split(" ")];
  if (whole === query) return 0;
  if (whole.startsWith(query)) return 1;
  const own = whole.split(/[^\p{L}\p{N}]+/u);
  if (words.every((word) => own.some((each) => each.startsWith(word)))) return 2;
  return words.every((word) => whole.includes(word)) ? 3 : null;
}

/** Rows of equal length, as long as the names leave room for. */
function columnsFor(names) {
  const longest = Math.max(0, ...names.map((name) => name.length));
  const most = longest <= 3 ? (innerWidth > 1250 ? 7 : 5) : longest <= 14 ? 4 : 3;
  return Math.ceil(names.length / Math.ceil(names.length / most)) || 1;
}

/** A long name may wrap after an underscore or a slash. */
const wrapping = (name) =>
  h(
    "span.name",
    null,
    name.split(/(?<=[_/.])/).map((part) => [part, h("wbr")]),
  );

export class Picker {
  /** `onPick` gets a list of names. `actions` are buttons to set beside the search. */
  constructor({ onPick, actions = [] }) {
    this.onPick = onPick;
    this.id = `picker-${++nPickers}`;
    this.choices = h("div.choices", { role: "group", "aria-label": "Classes" });
    this.matches = h("div.matches", { id: this.id, role: "listbox", "aria-label": "Matches" });
    this.input = h("input", {
      role: "combobox",
      "aria-label": "Search the classes, or name a new one",
      "aria-controls": this.id,
      "aria-autocomplete": "list",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      oninput: () => this.search(),
    });
    this.confirm = h("button.primary", { onclick: () => this.accept() });
    const field = h("div.search", null, icon("search"), this.input);
    this.element = h(
      "div.picker",
      null,
      this.choices,
      this.matches,
      h("div.bar", null, field, actions, this.confirm),
    );
  }

  /** `offered` is what Enter takes, and `first` are sure of a key. The keys stay as they are until the next call. */
  show({ chances = [], offered = null, first = [], verb = "Accept", isPending = false }) {
    Object.assign(this, { chances: new Map(chances), offered, verb });
    this.chosen = new Set(offered ?? []);
    const { classes, tags } = store.state;
    const names = classes.map(({ name }) => name);
    const common = classes.toSorted((a, b) => b.count - a.count).map(({ name }) => name);
    this.order = [...new Set([...first, ...this.chances.keys(), ...common])];
    if (names.every((name) => /^\d$/.test(name))) {
      this.keys = new Map(names.toSorted().map((name) => [name, name]));
    } else {
      // With few classes each keeps its key, which the fingers learn.
      const listed =
        names.length <= FEW_CLASSES ? names : isPending ? [] : this.order.slice(0, FEW_CLASSES);
      this.keys = new Map(listed.map((name, at) => [String(at + 1), name]));
    }
    this.isPending = isPending && names.length > FEW_CLASSES;
    const noun = tags ? "tag" : "class";
    this.input.placeholder = !names.length
      ? `Type the name of your first ${noun}`
      : names.length > FEW_CLASSES
        ? `Type to search ${names.length} ${tags ? "tags" : "classes"}, or to add one`
        : `Type to search, or to add a ${noun}`;
    this.draw();
  }

  draw() {
    const { tags } = store.state;
    const keyed = new Set(this.keys.values());
    const others = [...this.chosen].filter((name) => !keyed.has(name)).map((name) => [null, name]);
    const all = [...this.keys, ...others];
    this.element.style.setProperty("--columns", columnsFor(all.map(([, name]) => name)));
    const hint = this.isPending
      ? "Learning from your labels…"
      : "What is this row? Each name that you type gets a number key.";
    fill(
      this.choices,
      all.length ? all.map((each) => this.choice(...each)) : h("p.hint", null, hint),
    );
    this.confirm.hidden = !tags && !this.offered;
    const n = this.chosen.size;
    const isAsOffered =
      n === this.offered?.length && this.offered.every((name) => this.chosen.has(name));
    const verb = isAsOffered ? this.verb : "Save";
    fill(
      this.confirm,
      tags ? (n ? `${verb} ${n} tag${n > 1 ? "s" : ""}` : "No tag") : this.verb,
      key("↵"),
    );
    this.search();
  }

  choice(digit, name) {
    const chance = this.chances.get(name);
    const isChosen = this.chosen.has(name);
    return h(
      isChosen ? "button.choice.chosen" : "button.choice",
      {
        "--hue": hue(name),
        "--chance": chance ?? 0,
        "aria-keyshortcuts": digit,
        "aria-pressed": store.state.tags && String(isChosen),
        title: name,
        onclick: () => this.pick(name),
      },
      digit && key(digit),
      wrapping(name),
      isChosen && store.state.tags && icon("check"),
      chance !== undefined && h("span.chance", null, percent(chance)),
    );
  }

  search() {
    const typed = this.input.value.trim();
    const ranked = typed ? this.order.map((name) => [name, rank(name, folded(typed))]) : [];
    const found = ranked.filter(([, r]) => r !== null).toSorted((a, b) => a[1] - b[1]);
    this.found = found.slice(0, MATCHES).map(([name]) => name);
    const isNew = typed && !this.order.some((name) => name.toLowerCase() === typed.toLowerCase());
    const option = (name, at, ...content) =>
      h(
        "div.match",
        {
          id: `${this.id}-${at}`,
          role: "option",
          onclick: () => this.pick(name),
        },
        content,
      );
    const options = this.found.map((name, at) => {
      const chance =
        this.chances.has(name) && h("span.chance", null, percent(this.chances.get(name)));
      return option(name, at, dot(name), wrapping(name), chance);
    });
    if (isNew) {
      const words = h(
        "span.name",
        null,
        `New ${store.state.tags ? "tag" : "class"} `,
        h("b", null, typed),
      );
      options.push(option(typed, this.found.length, icon("plus"), words));
      this.found.push(typed);
    }
    fill(this.matches, options).hidden = !options.length;
    this.input.setAttribute("aria-expanded", options.length > 0);
    this.highlight(0);
  }

  highlight(at) {
    this.active = (at + this.found.length) % this.found.length;
    for (const [place, option] of [...this.matches.children].entries()) {
      option.setAttribute("aria-selected", place === this.active);
    }
    const option = this.matches.children[this.active];
    this.input.setAttribute("aria-activedescendant", option?.id ?? "");
  }

  clear() {
    this.input.value = "";
    if (document.activeElement === this.input) {
      this.input.closest("[tabindex]").focus({ preventScroll: true });
    }
    this.search();
  }

  async pick(name) {
    if (store.state.tags) {
      if (!this.chosen.delete(name)) this.chosen.add(name);
      const focused = [...this.choices.children].indexOf(document.activeElement);
      this.clear();
      this.draw();
      this.choices.children[focused]?.focus();
    } else if (await this.onPick([name])) {
      this.clear();
    }
  }

  accept() {
    if (this.found.length) this.pick(this.found[this.active]);
    else if (store.state.tags) this.onPick([...this.chosen]);
    else if (this.offered) this.onPick(this.offered);
  }

  get isSearching() {
    return document.activeElement === this.input && this.input.value !== "";
  }

  /** Whether the key was meant for the picker. */
  takes(event) {
    const { key: pressed, target } = event;
    const isTyping = target === this.input;
    if (this.isSearching || (isTyping && pressed === "Escape")) {
      if (pressed === "Escape") this.clear();
      else if (pressed === "Enter") this.found.length && this.accept();
      else if (pressed === "ArrowDown") this.highlight(this.active + 1);
      else if (pressed === "ArrowUp") this.highlight(this.active - 1);
      else return false;
      return true;
    }
    if (pressed === "Enter" && !target.closest("button, a")) {
      if (!event.repeat) this.accept();
      return true;
    }
    if (isTyping) return false;
    // On some keyboards the digits need Shift, and their keys should work without.
    const digit = /^\d$/.test(pressed)
      ? pressed
      : !event.shiftKey && /^Digit(\d)$/.exec(event.code)?.[1];
    if (this.keys.has(digit)) {
      if (!event.repeat) this.pick(this.keys.get(digit));
      return true;
    }
    const isSlip = digit && this.order.some((name) => !/^\d/.test(name));
    if (pressed === "/" || (/^[\p{L}\p{N}]$/u.test(pressed) && !isSlip)) {
      this.input.focus();
    }
    return pressed === "/";
  }
}
