// Episodes that play side by side, under one set of controls.

import { fill, h, icon } from "./dom.js";
import { Screen, firstDifference } from "./film.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8, 16];
/** The seconds of a step in a game that has no pace of its own. */
const STEP = 0.2;
const ICONS = {
  play: "M7 4v16l13-8z",
  pause: "M6 4h4v16H6zM14 4h4v16h-4z",
  back: "M16 5v14l-10-7z",
  forward: "M8 5v14l10-7z",
  first: "M5 5h3v14H5zM19 5v14l-10-7z",
  last: "M16 5h3v14h-3zM5 5v14l10-7z",
};

export class Player {
  /**
   * @param {import("./film.js").Film[]} films
   * @param {object} [listeners]
   * @param {(step: number) => void} [listeners.onShow] called for every step that is shown
   * @param {(step: number) => void} [listeners.onRest] called when it stands still at a step
   */
  constructor(films, { onShow = () => {}, onRest = () => {} } = {}) {
    this.screens = films.map((film) => new Screen(film));
    this.onShow = onShow;
    this.onRest = onRest;
    /** The steps at which some film has a frame. */
    this.steps = [...new Set(films.flatMap((film) => film.frames.map((frame) => frame.step)))].sort(
      (a, b) => a - b,
    );
    this.at = 0;
    const difference = films.length > 1 ? firstDifference(films) : undefined;
    /** The index in `steps` of the first frame after the films have parted, or -1. */
    this.parting =
      typeof difference === "number" ? this.steps.findIndex((step) => step >= difference) : -1;
    /** @type {number | undefined} */
    this.timer = undefined;

    const last = this.steps.length - 1;
    /** @type {(name: string, shape: string, onclick: () => void) => HTMLButtonElement} */
    const button = (name, shape, onclick) =>
      h("button", { title: name, "aria-label": name, onclick }, icon(shape));
    this.toggler = button("Play or pause (space)", ICONS.play, () => this.toggle());
    this.toggler.className = "primary";
    this.slider = h("input", {
      type: "range",
      max: String(last),
      value: "0",
      "aria-label": "Step",
    });
    this.slider.oninput = () => this.rest(this.slider.valueAsNumber);
    const mark = h("span", { className: "mark", hidden: this.parting < 0 });
    mark.style.setProperty("--share", String(this.parting / last));
    const track = h("div", { className: "track" }, mark, this.slider);
    this.counter = h("output");
    const speeds = SPEEDS.map((speed) =>
      h("option", { value: String(speed), selected: speed === 1 }, `${speed}×`),
    );
    this.speed = h("select", { title: "Speed (up, down)", "aria-label": "Speed" }, speeds);
    const controls = h(
      "div",
      { className: "controls" },
      button("First step (Home)", ICONS.first, () => this.rest(0)),
      button("Step back (left)", ICONS.back, () => this.rest(this.at - 1)),
      this.toggler,
      button("Step on (right)", ICONS.forward, () => this.rest(this.at + 1)),
      button("Last step (End)", ICONS.last, () => this.rest(last)),
      [track, this.counter, this.speed],
    );
    const screens = h("div", {
      className: "screens",
      "data-count": String(Math.min(films.length, 3)),
    });
    fill(
      screens,
      this.screens.map((screen) => screen.element),
    );
    const comparison = difference !== undefined && this.comparison(difference);
    this.element = h("section", { className: "player" }, comparison, screens, controls);

    /** Whether the focus was last moved with Tab, and not by a click. */
    this.isTabbing = false;
    this.closing = new AbortController();
    const { signal } = this.closing;
    document.addEventListener("keydown", (event) => this.press(event), { signal });
    document.addEventListener("pointerdown", () => (this.isTabbing = false), { signal });
    this.show(0);
  }

  /**
   * @param {ReturnType<typeof firstDifference>} difference
   * @returns {HTMLElement}
   */
  comparison(difference) {
    const isEven = new Set(this.screens.map(({ film }) => film.actions.length)).size === 1;
    const words = {
      none: isEven ? "Every move is the same." : "The moves are the same until one episode ends.",
      "other starts": "These episodes start differently, so their moves are not compared.",
    };
    const onclick = () => this.rest(this.parting);
    return h(
      "p",
      { className: "comparison" },
      typeof difference === "number"
        ? h(
            "button",
            { title: "Go there (D)", onclick },
            `First different move: step ${difference}`,
          )
        : words[difference],
    );
  }

  close() {
    clearTimeout(this.timer);
    this.closing.abort();
  }

  /** @param {number} at an index of `steps` */
  show(at) {
    this.at = Math.max(0, Math.min(at, this.steps.length - 1));
    for (const screen of this.screens) screen.show(this.steps[this.at]);
    this.slider.valueAsNumber = this.at;
    this.counter.value = `${this.steps[this.at]} / ${this.steps.at(-1)}`;
    this.element.classList.toggle("parted", this.at === this.parting);
    this.onShow(this.steps[this.at]);
  }

  /** @param {number} step */
  seek(step) {
    this.show(this.steps.findLastIndex((own) => own <= step));
  }

  /** @param {number} at */
  rest(at) {
    clearTimeout(this.timer);
    this.timer = undefined;
    fill(this.toggler, icon(ICONS.play));
    this.show(at);
    this.onRest(this.steps[this.at]);
  }

  toggle() {
    if (this.timer !== undefined) return this.rest(this.at);
    fill(this.toggler, icon(ICONS.pause));
    this.playFrom(this.at === this.steps.length - 1 ? 0 : this.at);
  }

  /** @param {number} at */
  playFrom(at) {
    if (at >= this.steps.length - 1) return this.rest(at);
    this.show(at);
    const [screen] = this.screens;
    const seconds =
      (screen.film.frames[screen.frameAt(screen.step)].pace ?? STEP) / Number(this.speed.value);
    this.timer = setTimeout(() => this.playFrom(at + 1), 1000 * seconds);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { key, target } = event;
    if (key === "Tab") this.isTabbing = true;
    if (!(target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.closest("dialog, textarea, input:not([type=range])")) return;
    // A control that was reached with Tab keeps its own keys. One that was only clicked does not.
    const wantsKey = target.matches(key === " " ? "select, button" : "select");
    if (wantsKey && this.isTabbing) return;
    const [stride, gear] = [event.shiftKey ? 10 : 1, this.speed.selectedIndex];
    /** @type {Record<string, (() => unknown) | undefined>} */
    const keys = {
      " ": () => this.toggle(),
      ArrowLeft: () => this.rest(this.at - stride),
      ArrowRight: () => this.rest(this.at + stride),
      Home: () => this.rest(0),
      End: () => this.rest(Infinity),
      d: () => this.parting >= 0 && this.rest(this.parting),
      ArrowUp: () => (this.speed.selectedIndex = Math.min(gear + 1, SPEEDS.length - 1)),
      ArrowDown: () => (this.speed.selectedIndex = Math.max(gear - 1, 0)),
    };
    const act = keys[key === "D" ? "d" : key];
    if (!act) return;
    event.preventDefault();
    if (wantsKey) target.blur();
    act();
  }
}
