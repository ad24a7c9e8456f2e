// The buttons and bars around a board.

import { h, icon } from "../dom.js";
import { translate } from "./api.js";

/** Outlines on a grid of 24 by 24, by the key of their button's message. */
const ICONS = {
  menu: "M4 11l8-7 8 7M6 10v10h4v-6h4v6h4V10",
  help_title: "M8.5 8.5a3.5 3.5 0 1 1 5.3 3c-1.2 .8-1.8 1.5-1.8 3M12 19v.1",
  more: "M5 7h14M5 12h14M5 17h14",
  undo: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  redo: "M15 5l5 5-5 5M20 10H10a5 5 0 0 0 0 10h3",
  hint: "M9 17c0-3-3-4-3-8a6 6 0 0 1 12 0c0 4-3 5-3 8zM10 21h4",
  restart: "M19 13a7 7 0 1 1-2.5-6.4L19 9M19 4v5h-5",
  pause: "M9 5v14M15 5v14",
  play: "M7 4v16l13-8z",
  agent: "M5 9h14v10H5zM12 9V4M9 13v1M15 13v1M2 13v2M22 13v2",
  size: "M4 10V4h6M4 4l6 6M20 14v6h-6M20 20l-6-6",
};

/**
 * A button that leaves the focus where it is, so that space and Enter stay the game's.
 * @param {import("../dom.js").Child | import("../dom.js").Child[]} content
 * @param {() => unknown} onclick
 * @param {string} [className]
 * @returns {HTMLButtonElement}
 */
export function button(content, onclick, className = "") {
  /** @type {(event: Event) => void} */
  const onmousedown = (event) => event.preventDefault();
  return h("button", { onclick, className, onmousedown }, content);
}

/** @type {(key: keyof typeof ICONS, onclick: () => unknown) => HTMLButtonElement} */
export const tool = (key, onclick) => button([icon(ICONS[key]), translate(key)], onclick);

/**
 * @param {HTMLElement} title
 * @param {() => unknown} help
 * @param {() => unknown} more
 * @returns {HTMLElement}
 */
export function topBar(title, help, more) {
  /** @type {(key: keyof typeof ICONS, onclick: () => unknown) => HTMLElement} */
  const square = (key, onclick) => {
    const element = button(icon(ICONS[key]), onclick);
    element.setAttribute("aria-label", (element.title = translate(key)));
    return element;
  };
  const home = square("menu", () => (location.hash = ""));
  const rest = [square("help_title", help), square("more", more)];
  return h("div", { className: "bar head" }, home, title, rest);
}

/** @type {(count: number) => HTMLElement} */
export const stars = (count) => h("span", { className: "stars" }, "★".repeat(count).padEnd(3, "☆"));

/**
 * @param {string} label
 * @param {number | undefined} share from 0 to 1
 * @param {string} [figure]
 * @returns {HTMLElement}
 */
export function gauge(label, share, figure) {
  const element = h("p", { className: "gauge" }, h("span", {}, label), h("b", {}, figure));
  element.style.setProperty("--share", String(Math.max(0, Math.min(1, share ?? 0))));
  return element;
}
