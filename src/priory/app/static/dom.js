// Building the page. Strings only ever become text nodes, so a cell cannot turn into markup.

const SHAPES = new Set(["svg", "path", "circle", "line", "text"]);

/** An element from "tag.class.class", its attributes and `on...` listeners, and its children. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SHAPES.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (tag === "button") element.type = "button";
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const drawn = new WeakMap();

/** Fills an element only if its data has changed, and gives the focus back to the same control. */
export function redraw(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  const controls = () => [...element.querySelectorAll("a, button, input")];
  const focused = controls().indexOf(document.activeElement);
  fill(element, draw());
  controls()[focused]?.focus({ preventScroll: true });
}

export const byId = (id) => document.getElementById(id);
export const number = (n) => n.toLocaleString("en-US");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** Never rounded into a certainty. */
export function percent(share) {
  if (share > 0.995) return ">99%";
  return share < 0.005 ? "<1%" : `${Math.round(share * 100)}%`;
}

const ICONS = {
  search: "M7 12.5a5.5 5.5 0 1 0 0-11 5.5 5.5 0 0 0 0 11ZM11 11l3.5 3.5",
  check: "m3 8.5 3.5 3.5L13 4.5",
  pencil: "m10.5 2.5 3 3L5.5 13.5l-3.5.5.5-3.5Z",
  plus: "M8 3v10M3 8h10",
  close: "m4 4 8 8M12 4l-8 8",
  file: "M9 1.5H3.5v13h9V5ZM9 1.5V5h3.5",
  model: "M1.5 12.5c4 0 4-9 6.5-9s2.5 9 6.5 9",
};

export const icon = (name) =>
  h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

export const key = (name) => h("kbd", { "aria-hidden": "true" }, name);

export const notice = (title, text, ...actions) =>
  h(
    "div.notice",
    null,
    h("span.seal", null, icon("check")),
    h("h2", null, title),
    h("p.muted", null, text),
    h("div.actions", null, actions),
  );

export const waiting = (text) =>
  h("div.notice", { role: "status" }, h("span.spinner"), h("p.muted", null, text));

/** A modal dialog. `onKey` gets the keys while it is open. */
export function dialog(title, content, { kind = "small", onKey } = {}) {
  const close = h(
    "button.round",
    { "aria-label": "Close", onclick: () => box.close() },
    icon("close"),
  );
  const box = h(
    `dialog.${kind}`,
    {
      "aria-label": title,
      tabindex: -1,
      onclose: () => box.remove(),
      onkeydown: onKey,
      onmousedown: (event) => event.target === box && box.close(),
    },
    h(
      "div.sheet",
      null,
      h("header", null, h("h2", null, title), close),
      h("p.failure", { role: "alert" }),
      content,
    ),
  );
  document.body.append(box);
  box.showModal();
  (box.querySelector("[autofocus]") ?? box).focus();
  return box;
}

export function speak(text) {
  byId("spoken").textContent = text;
}
