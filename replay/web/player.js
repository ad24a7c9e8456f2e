// Episodes that play side by side, under one set of controls.

import { fill, h, icon } from "./dom.js";
import { Screen } from "./film.js";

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
   * @param {(step: number) => void} [onRest] called when it stands still at a step
   */
  constructor(films, onRest = () => {}) {
    this.screens = films.map((film) => new Screen(film));
    this.onRest = onRest;
    /** The steps at which some film has a frame. */
    this.steps = [...new Set(films.flatMap((film) => film.frames.map((frame) => frame.step)))].sort(
      (a, b) => a - b,
    );
    this.at = 0;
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
      [this.slider, this.counter, this.speed],
    );
    const screens = h("div", {
      className: "screens",
      "data-count": String(Math.min(films.length, 3)),
    });
    fill(
      screens,
      this.screens.map((screen) => screen.element),
    );
    this.element = h("section", { className: "player" }, screens, controls);
    this.keys = (/** @type {KeyboardEvent} */ event) => this.press(event);
    document.addEventListener("keydown", this.keys);
    this.show(0);
  }

  close() {
    clearTimeout(this.timer);
    document.removeEventListener("keydown", this.keys);
  }

  /** @param {number} at an index of `steps` */
  show(at) {
    this.at = Math.max(0, Math.min(at, this.steps.length - 1));
    for (const screen of this.screens) screen.show(this.steps[this.at]);
    this.slider.valueAsNumber = this.at;
    this.counter.value = `${this.steps[this.at]} / ${this.steps.at(-1)}`;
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
    const isTyping =
      event.target instanceof Element && event.target.matches("input:not([type=range]), select");
    const isClick = event.key === " " && event.target instanceof HTMLButtonElement;
    if (isTyping || isClick || event.ctrlKey || event.metaKey || event.altKey) return;
    const [stride, gear] = [event.shiftKey ? 10 : 1, this.speed.selectedIndex];
    /** @type {Record<string, (() => unknown) | undefined>} */
    const keys = {
      " ": () => this.toggle(),
      ArrowLeft: () => this.rest(this.at - stride),
      ArrowRight: () => this.rest(this.at + stride),
      Home: () => this.rest(0),
      End: () => this.rest(Infinity),
      ArrowUp: () => (this.speed.selectedIndex = Math.min(gear + 1, SPEEDS.length - 1)),
      ArrowDown: () => (this.speed.selectedIndex = Math.max(gear - 1, 0)),
    };
    if (keys[event.key]) event.preventDefault();
    keys[event.key]?.();
  }
}
