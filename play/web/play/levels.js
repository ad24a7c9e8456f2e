// The screen of any game that is played by its guide. It reports keys and draws what comes back:
// the controls and the clock are in `controller.rs`.

import { fill, h } from "../dom.js";
import { tile } from "../paint.js";
import { call, compare } from "./api.js";
import { ask, isForGame, options } from "./dialogs.js";
import { SceneView } from "./scene.js";
import { play, vibrate } from "./sound.js";
import { followFinger, touchButtons } from "./touch.js";

/**
 * @typedef {{rules: string, controls: import("./touch.js").Control[], keys: [string, string][],
 *   animations: import("./scene.js").Animations, real_time: boolean}} Guide
 * @typedef {import("./scene.js").Scene & {readouts: [string, string][], pace: number | null,
 *   legend: [string, string][], level: string, level_number: string | null, steps: number, status: string,
 *   par: number | null, stars: number | null, message: string | null, bot: boolean,
 *   events: {event: string, cell?: number[], at?: number[], to?: number[], chain?: number}[],
 *   update_in: number | null, recorded: {id?: number} | null}} View
 */

const SHARED_KEYS =
  "o lets the bot play · v shows a finished game beside the solver · m is the menu";
/** The milliseconds that a move glides for in a turn-based game. */
const TURN_ANIMATION = 110;
/**
 * The sound and the sparks of an event, by its name. Any game may emit these.
 * @type {Record<string, [import("./sound.js").Tune, color?: string, shakes?: boolean] | undefined>}
 */
const EFFECTS = {
  pushed: [["triangle", 0.12, -24]],
  placed: [["sine", 0.2, 0, 7], "#62d08a"],
  smothered: [["sawtooth", 0.25, -20, -26], "#aab"],
  hardened: [["triangle", 0.15, -30], "#ccd"],
  collected: [["sine", 0.25, 3, 10], "#ffe86a"],
  key_taken: [["sine", 0.3, 7, 12, 19], "#f2c14e"],
  prisoner_freed: [["triangle", 0.4, 0, 4, 7, 12], "#fff"],
  door_opened: [["triangle", 0.25, -12, -5], "#7fb2ff"],
  door_locked: [["square", 0.12, -28]],
  shot: [["sawtooth", 0.1, 8, -4], "#fff"],
  sighted: [["square", 0.06, 15]],
  flipped: [["triangle", 0.05, -2]],
  discharged: [["sawtooth", 0.2, -5, 2, 7], "#86a8ff"],
  teleported: [["sine", 0.2, -12, 0, 12, 24], "#4de8ff"],
  broke: [["square", 0.15, -22], "#ff6a3d"],
  caught: [["sine", 0.3, 12, 16, 19], "#ffc533"],
  cleared: [["triangle", 0.4, 0, 7, 12]],
  hit: [["sawtooth", 0.3, -17, -24], "#ff5a47", true],
  won: [["triangle", 0.6, 0, 4, 7, 12, 16, 19]],
  lost: [["sawtooth", 0.6, -5, -9, -12, -17], undefined, true],
};

/**
 * The name that a game's guide has for a key, if it can have one.
 * @param {KeyboardEvent} event
 * @returns {string | undefined}
 */
function keyName({ key }) {
  const name = key === " " ? "space" : key.toLowerCase().replace("arrow", "");
  return /^(.|space|enter|shift|up|right|down|left)$/.test(name) ? name : undefined;
}

class LevelsScreen {
  /**
   * @param {string} game
   * @param {View & {guide: Guide}} view
   * @param {AbortSignal} signal
   */
  constructor(game, view, signal) {
    this.game = game;
    this.guide = view.guide;
    /** @type {View} */
    this.view = view;
    this.signal = signal;
    this.scene = new SceneView(view.guide.animations, signal);
    this.title = h("h1");
    this.readouts = h("p", { className: "bar readouts" });
    this.message = h("div", { className: "bar message", role: "status" });
    this.botButton = this.button("o", "Bot");
    /** @type {number | undefined} */
    this.timer = undefined;
    signal.addEventListener("abort", () => clearTimeout(this.timer));
    /** The id of the upload of the game that has just ended. @type {number | undefined} */
    this.upload = undefined;
    this.show(view, performance.now());
  }

  /**
   * A button that presses a key.
   * @param {string} key
   * @param {string} text
   * @returns {HTMLButtonElement}
   */
  button(key, text) {
    const onclick = () => this.key(key, "down");
    return h("button", { onclick, onmousedown: (event) => event.preventDefault() }, text);
  }

  /** @type {import("./touch.js").SendKey} */
  key = (key, event) => {
    if (event === "up") return this.guide.real_time && this.send("key", { key, event });
    if (key === "m") location.hash = "";
    else if (key === "v") return this.upload !== undefined && compare(this.upload);
    else if (key === "?") this.help();
    else if (key === "options") Promise.all([this.send("pause"), options()]);
    else this.send("key", { key, event });
  };

  /**
   * @param {string} command
   * @param {object} [details]
   */
  async send(command, details) {
    const sent = performance.now();
    this.show(await call(command, details), sent);
  }

  help() {
    const legend = this.view.legend.map(([name, meaning]) => {
      const look = this.scene.looks.get(name);
      return h("span", {}, look && tile([[look, null]], 28), meaning);
    });
    const parts = [this.guide.rules, h("p", { className: "looks" }, legend), this.keysText()];
    this.send("pause");
    ask(this.game, [...parts, SHARED_KEYS], ["OK"]);
  }

  /** @returns {string} */
  keysText() {
    return this.guide.keys.map(([keys, label]) => `${keys}: ${label}`).join(" · ");
  }

  /**
   * @param {View} view
   * @param {number} sent when it was asked for
   */
  show(view, sent) {
    if (this.signal.aborted) return;
    const { level, steps, par, pace, update_in: wait } = view;
    const isNew = view === this.view || level !== this.view.level || (!steps && this.view.steps);
    if (isNew || steps !== this.view.steps || view.looks.length)
      this.scene.show(view, isNew ? 0 : pace ? 1000 * pace : TURN_ANIMATION);
    const outcome = (/** @type {View} */ { status, message, stars }) => [status, message, stars];
    // Rebuilding the buttons under a finger would lose its click.
    const isNews = isNew || view.recorded || String(outcome(view)) !== String(outcome(this.view));
    this.view = view;
    this.upload = view.status === "playing" ? undefined : (view.recorded?.id ?? this.upload);
    view.events.forEach((event) => this.playEffect(event));
    const number = h("span", { className: "dim" }, view.level_number);
    fill(this.title, view.level_number ? `${this.game}: ${level} ` : this.game, number);
    const readouts = [["moves", steps], ...(par === null ? [] : [["par", par]]), ...view.readouts];
    fill(
      this.readouts,
      readouts.map(([name, value]) => h("span", {}, `${name} `, h("b", {}, value))),
    );
    this.botButton.ariaPressed = String(view.bot);
    if (isNews) fill(this.message, view.message, this.endButtons());
    clearTimeout(this.timer);
    // Counting from when the call was sent makes up for the time that the next one will travel.
    if (wait !== null)
      this.timer = setTimeout(() => this.send("update"), sent + wait - performance.now());
  }

  /** @param {View["events"][0]} event */
  playEffect({ event, cell, at, to, chain = 0 }) {
    const [tune, color, shakes] = EFFECTS[event] ?? [];
    const where = cell ?? at ?? to;
    if (tune) play([tune[0], tune[1], ...tune.slice(2).map((note) => Number(note) + chain)]);
    if (color && where) this.scene.surface.burst(where, color);
    if (!shakes) return;
    this.scene.surface.shake();
    vibrate(80);
  }

  /** @returns {import("../dom.js").Child[]} what follows the message once the game is over */
  endButtons() {
    const { status, stars, level_number: hasLevels } = this.view;
    if (status === "playing") return [];
    return [
      stars && h("span", { className: "stars" }, "★".repeat(stars).padEnd(3, "☆")),
      status === "won" && hasLevels
        ? this.button("n", "Next level")
        : this.button("r", hasLevels ? "Try again" : "New game"),
      this.upload !== undefined && this.button("v", "Beside the solver"),
    ];
  }
}

/**
 * @param {string} game
 * @param {View & {guide: Guide}} view
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function levelsScreen(game, view, signal) {
  const screen = new LevelsScreen(game, view, signal);
  const [{ canvas }, { controls, real_time: isRealTime }] = [screen.scene.surface, view.guide];
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    const key = keyName(event);
    if (key && event.type === "keyup") screen.key(key, "up");
    if (!key || event.type === "keyup" || !isForGame(event)) return;
    event.preventDefault();
    if (!event.repeat || !isRealTime) screen.key(key, "down");
  };
  addEventListener("keydown", onKey, { signal });
  addEventListener("keyup", onKey, { signal });
  // A page without the focus would miss the release of a key.
  addEventListener("blur", () => isRealTime && !screen.view.bot && screen.send("pause"), {
    signal,
  });
  followFinger(canvas, controls, screen.key);

  const tools = isRealTime ? { p: "Pause" } : { u: "Undo", y: "Redo", h: "Hint" };
  const buttons = Object.entries({ b: "‹", ...tools, r: "Restart", n: "›" })
    .filter(([key]) => view.level_number || !"bn".includes(key))
    .map(([key, text]) => screen.button(key, text));
  const extras = [
    ["?", "?", "Help"],
    ["options", "⚙", "Options"],
  ].map(([key, text, ariaLabel]) => Object.assign(screen.button(key, text), { ariaLabel }));
  const back = h("a", { className: "button", href: "#" }, "Menu");
  return h(
    "div",
    { className: "game" },
    h("div", { className: "bar" }, back, screen.title, screen.botButton, extras),
    [screen.readouts, canvas, screen.message, touchButtons(controls, screen.key)],
    h("div", { className: "bar" }, buttons),
    h("p", { className: "bar keys dim" }, screen.keysText()),
  );
}
