// Episodes that play side by side, under one set of controls.

import { fill, h, icon } from "./dom.js";
import { Screen, firstDifference, words } from "./playback.js";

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
   * @param {import("./playback.js").Playback[]} playbacks
   * @param {object} [listeners]
   * @param {(step: number) => void} [listeners.onShow] called for every step that is shown
   * @param {(step: number) => void} [listeners.onPause] called when it stops at a step
   * @param {HTMLElement} [listeners.within] the part of a dialog that it is in, whose keys it takes
   */
  constructor(playbacks, { onShow = () => {}, onPause = () => {}, within } = {}) {
    this.within = within;
    this.screens = playbacks.map((playback) => new Screen(playback));
    this.onShow = onShow;
    this.onPause = onPause;
    /** The steps at which some playback has a frame. */
    this.steps = [
      ...new Set(playbacks.flatMap((playback) => playback.frames.map((frame) => frame.step))),
    ].sort((a, b) => a - b);
    this.index = 0;
    const difference = playbacks.length > 1 ? firstDifference(playbacks) : undefined;
    /** The index in `steps` of the first frame in which the playbacks differ, or -1. */
    this.divergence =
      typeof difference === "number" ? this.steps.findIndex((step) => step >= difference) : -1;
    /** @type {number | undefined} */
    this.timer = undefined;

    const last = this.steps.length - 1;
    /** @type {(name: string, shape: string, onclick: () => void) => HTMLButtonElement} */
    const button = (name, shape, onclick) =>
      h("button", { title: name, "aria-label": name, onclick }, icon(shape));
    this.toggler = button(words.toggle, ICONS.play, () => this.toggle());
    this.toggler.className = "primary";
    this.slider = h("input", {
      type: "range",
      max: String(last),
      value: "0",
      "aria-label": words.slider,
    });
    this.slider.oninput = () => this.pauseAt(this.slider.valueAsNumber);
    const mark = h("span", { className: "mark", hidden: this.divergence < 0 });
    mark.style.setProperty("--share", String(this.divergence / last));
    /** The index in `steps` of the frame after the move that lost the episode, or -1. */
    this.mistake = -1;
    this.mistakeMark = h("span", { className: "mark mistake", hidden: true });
    const track = h("div", { className: "track" }, mark, this.mistakeMark, this.slider);
    this.counter = h("output");
    const speeds = SPEEDS.map((speed) =>
      h("option", { value: String(speed), selected: speed === 1 }, `${speed}×`),
    );
    this.speed = h("select", { title: words.speedKeys, "aria-label": words.speed }, speeds);
    const controls = h(
      "div",
      { className: "controls" },
      button(words.first, ICONS.first, () => this.pauseAt(0)),
      button(words.back, ICONS.back, () => this.pauseAt(this.index - 1)),
      this.toggler,
      button(words.forward, ICONS.forward, () => this.pauseAt(this.index + 1)),
      button(words.last, ICONS.last, () => this.pauseAt(last)),
      [track, this.counter, this.speed],
    );
    const screens = h("div", {
      className: "screens",
      "data-count": String(Math.min(playbacks.length, 3)),
    });
    screens.append(...this.screens.map((screen) => screen.element));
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
    const isEven = new Set(this.screens.map(({ playback }) => playback.actions.length)).size === 1;
    const remarks = {
      none: isEven ? words.same : words.sameUntilEnd,
      "other starts": words.otherStarts,
    };
    const onclick = () => this.pauseAt(this.divergence);
    const content =
      typeof difference === "number"
        ? h("button", { title: words.goThere, onclick }, `${words.difference} ${difference}`)
        : remarks[difference];
    return h("p", { className: "comparison" }, content);
  }

  /**
   * Marks a move on the timeline.
   * @param {number} step
   * @returns {() => void} goes there
   */
  markMistake(step) {
    this.mistake = this.steps.findIndex((own) => own >= step);
    this.mistakeMark.style.setProperty("--share", String(this.mistake / (this.steps.length - 1)));
    this.mistakeMark.hidden = false;
    return () => this.pauseAt(this.mistake);
  }

  close() {
    clearTimeout(this.timer);
    this.closing.abort();
  }

  /** @param {number} index into `steps` */
  show(index) {
    this.index = Math.max(0, Math.min(index, this.steps.length - 1));
    for (const screen of this.screens) screen.show(this.steps[this.index]);
    this.slider.valueAsNumber = this.index;
    this.counter.value = `${this.steps[this.index]} / ${this.steps.at(-1)}`;
    this.element.classList.toggle("diverged", this.index === this.divergence);
    this.onShow(this.steps[this.index]);
  }

  /** @param {number} step */
  seek(step) {
    this.show(this.steps.findLastIndex((own) => own <= step));
  }

  /** @param {number} index */
  pauseAt(index) {
    clearTimeout(this.timer);
    this.timer = undefined;
    fill(this.toggler, icon(ICONS.play));
    this.show(index);
    this.onPause(this.steps[this.index]);
  }

  toggle() {
    if (this.timer !== undefined) return this.pauseAt(this.index);
    fill(this.toggler, icon(ICONS.pause));
    this.playFrom(this.index === this.steps.length - 1 ? 0 : this.index);
  }

  /** @param {number} index */
  playFrom(index) {
    if (index >= this.steps.length - 1) return this.pauseAt(index);
    this.show(index);
    const [screen] = this.screens;
    const seconds =
      (screen.playback.frames[screen.frameAt(screen.step)].pace ?? STEP) / Number(this.speed.value);
    this.timer = setTimeout(() => this.playFrom(index + 1), 1000 * seconds);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { key, target } = event;
    if (key === "Tab") this.isTabbing = true;
    if (!(target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.closest("dialog") && !this.within?.contains(target)) return;
    if (target.closest("textarea, input:not([type=range])")) return;
    // A control that was reached with Tab keeps its own keys. One that was only clicked does not.
    const wantsKey = target.matches(key === " " ? "select, button" : "select");
    if (wantsKey && this.isTabbing) return;
    const [stride, speedIndex] = [event.shiftKey ? 10 : 1, this.speed.selectedIndex];
    /** @type {Record<string, (() => unknown) | undefined>} */
    const keys = {
      " ": () => this.toggle(),
      ArrowLeft: () => this.pauseAt(this.index - stride),
      ArrowRight: () => this.pauseAt(this.index + stride),
      Home: () => this.pauseAt(0),
      End: () => this.pauseAt(Infinity),
      d: () => this.divergence >= 0 && this.pauseAt(this.divergence),
      f: () => this.mistake >= 0 && this.pauseAt(this.mistake),
      ArrowUp: () => (this.speed.selectedIndex = Math.min(speedIndex + 1, SPEEDS.length - 1)),
      ArrowDown: () => (this.speed.selectedIndex = Math.max(speedIndex - 1, 0)),
    };
    const act = keys[key.length === 1 ? key.toLowerCase() : key];
    if (!act) return;
    event.preventDefault();
    if (wantsKey) target.blur();
    act();
  }
}
