// A row above its picker. Label, Check and a row opened in Browse are each a desk.

import { drawCard, spoken } from "./card.js";
import { fill, h, key, speak } from "./dom.js";
import { Picker } from "./picker.js";

const SCROLLS = { ArrowDown: 0.2, ArrowUp: -0.2, PageDown: 0.85, PageUp: -0.85 };

export class Desk {
  /** `aside` is the other thing to do with a row, on the right arrow: its name and action. */
  constructor({ onPick, aside }) {
    this.aside = aside;
    const button = h(
      "button",
      { onclick: aside.action },
      aside.name,
      aside.key !== false && key("→"),
    );
    this.picker = new Picker({ onPick, actions: button });
    this.stage = h("div.stage");
    this.element = h("div.desk", { tabindex: -1 }, this.stage, this.picker.element);
  }

  show(card, options, heading) {
    const isSame = this.card?.row === card.row;
    const scrolled = isSame ? this.stage.querySelector(".cells").scrollTop : 0;
    const hadFocus = this.element.contains(document.activeElement);
    this.card = card;
    fill(this.stage, heading, drawCard(card)).classList.toggle("arriving", !isSame);
    this.stage.querySelector(".cells").scrollTop = scrolled;
    this.picker.element.hidden = false;
    this.picker.show({ chances: card.chances, ...options });
    if (hadFocus && !this.element.contains(document.activeElement)) this.element.focus();
    if (!isSame) speak(spoken(card));
  }

  showInstead(content) {
    this.card = null;
    this.picker.element.hidden = true;
    fill(this.stage, content);
    speak(content.querySelector("h2, p").textContent);
  }

  /** Whether the key was meant for the desk. */
  takes(event) {
    if (!this.card || event.isComposing || event.metaKey || event.ctrlKey !== event.altKey)
      return false;
    if (this.picker.takes(event)) return true;
    if (this.picker.isSearching) return false;
    if (event.key === "ArrowRight" && this.aside.key !== false) {
      if (!event.repeat) this.aside.action();
      return true;
    }
    const cells = this.stage.querySelector(".cells");
    if (event.key in SCROLLS) cells.scrollBy({ top: SCROLLS[event.key] * cells.clientHeight });
    return event.key in SCROLLS;
  }
}
