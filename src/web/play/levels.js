// Lava, Castle and Spark: keys, touch, and a clock that does not depend on the frame rate.

import { fill, h } from "../dom.js";
import { ask, isForGame, options } from "./dialogs.js";
import { call, compare, menu } from "./link.js";
import { DIRECTIONS, Pad, followFinger } from "./pad.js";
import { play, vibrate } from "./sound.js";
import { Stage } from "./stage.js";

/**
 * @typedef {import("./stage.js").Scene & {readouts: [string, string][], pace: number | null, level: string,
 *   place: string, steps: number, status: string, par: number | null, stars: number | null,
 *   advice: string | null, idea: string | null, bot: boolean, thinking: boolean,
 *   events: {event: string, cell?: number[], at?: number[], to?: number[], chain?: number}[],
 *   recorded: {id?: number} | null}} View
 */

/** @type {Record<string, string | undefined>} */
const KEYS = {
  arrowup: "up",
  arrowright: "right",
  arrowdown: "down",
  arrowleft: "left",
  w: "up",
  d: "right",
  s: "down",
  a: "left",
  " ": "fire",
  i: "inviso",
  x: "inviso",
  shift: "inviso",
  t: "teleport",
  enter: "go",
  u: "undo",
  y: "redo",
  h: "hint",
  r: "restart",
  n: "next",
  b: "previous",
  p: "pause",
  o: "bot",
  v: "beside",
  m: "menu",
  "?": "help",
};
const SHARED_KEYS =
  "r starts again · n and b change the level · o lets the bot play · v shows a finished game beside the solver · m is the menu";
/** @type {Record<string, {keys: string, pad: [string, string][]}>} */
const GAMES = {
  Lava: { keys: "Arrows or W A S D move · u undo · y redo · h hint · r restart", pad: [] },
  Castle: {
    keys: "Arrows or W A S D walk · space shoots · p pauses",
    pad: [
      ["left", "←"],
      ["up", "↑"],
      ["down", "↓"],
      ["right", "→"],
      ["fire", "Fire"],
    ],
  },
  Spark: {
    keys: "Space flips · up and down set the speed · hold i or Shift for INVISO · t teleports · p pauses",
    pad: [
      ["inviso", "INVISO"],
      ["teleport", "Teleport"],
    ],
  },
};
/** @type {Record<string, [import("./sound.js").Tune, color?: string, shakes?: boolean] | undefined>} */
const EFFECTS = {
  pushed: [["triangle", 0.12, -24]],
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

class Cabinet {
  /**
   * @param {string} game
   * @param {View} view
   * @param {AbortSignal} signal
   */
  constructor(game, view, signal) {
    this.game = game;
    this.view = view;
    this.signal = signal;
    this.pad = new Pad();
    this.stage = new Stage(game === "Spark", signal);
    this.title = h("h1");
    this.readouts = h("p", { className: "bar readouts" });
    this.remark = h("div", { className: "bar say", role: "status" });
    this.bot = this.button("bot", "Bot");
    /** When the next step is due, or 0 while the clock stands. @type {number} */
    this.due = 0;
    /** @type {number | undefined} */
    this.timer = undefined;
    signal.addEventListener("abort", () => clearTimeout(this.timer));
    /** The upload of the game that has just ended. @type {number | undefined} */
    this.upload = undefined;
    this.show(view, true);
  }

  /**
   * @param {string} name
   * @param {string} text
   * @returns {HTMLButtonElement}
   */
  button(name, text) {
    return h(
      "button",
      { onclick: () => this.press(name), onmousedown: (event) => event.preventDefault() },
      text,
    );
  }

  /** @param {string} name */
  async press(name) {
    const [isLive, isPlaying, by] = [
      this.view.pace !== null,
      this.view.status === "playing",
      ["previous", "restart", "next"].indexOf(name) - 1,
    ];
    if (name === "menu") location.hash = "";
    else if (name === "beside") {
      if (this.upload !== undefined) compare(this.upload);
    } else if (name === "help" || name === "options") {
      const rules = menu.games.find(({ game }) => game === this.game)?.rules;
      this.pause();
      if (name === "options") options();
      else ask(this.game, [rules, GAMES[this.game].keys, SHARED_KEYS], ["OK"]);
    } else if (name === "pause" && !isLive) this.press("previous");
    else if (by > -2) {
      [this.due, this.pad, this.upload] = [0, new Pad(), undefined];
      this.show(await call("turn", { by }), true);
    } else if (this.view.bot || name === "bot") {
      this.due = 0;
      this.show(await call("bot", { on: !this.view.bot }));
    } else if (!isLive && DIRECTIONS.includes(name))
      this.show(await call("act", { action: DIRECTIONS.indexOf(name) }));
    else if (!isLive && ["undo", "redo", "hint"].includes(name)) this.show(await call(name));
    else if (name === "pause" && (this.due || !this.view.steps)) this.pause();
    else if (isLive && isPlaying) {
      if (this.pad.presses.filter((press) => press === name).length < 3)
        this.pad.presses.push(name);
      if (this.due) return;
      this.due = performance.now();
      this.schedule();
    }
  }

  async pause() {
    this.due = 0;
    this.pad.held.clear();
    this.show(
      this.view.bot ? await call("bot", { on: false }) : { ...this.view, looks: [], events: [] },
    );
  }

  /** Sets the one timer: for the next step, a bot's move, or the solver's answer. */
  schedule() {
    const { bot, thinking, pace, status } = this.view;
    clearTimeout(this.timer);
    if (this.signal.aborted) return;
    if (this.due && pace && status === "playing") {
      this.timer = setTimeout(async () => {
        // After a stall the game goes on from where it was, and does not race to catch up.
        const due = (this.due = Math.max(this.due, performance.now() - 500 * pace));
        const view = await call("act", { action: this.pad.action(this.game) });
        if (this.due === due) this.due += 1000 * view.pace;
        this.show(view);
      }, this.due - performance.now());
    } else if (bot || thinking)
      this.timer = setTimeout(
        async () => this.show(await call("poll")),
        bot ? 1000 * (pace ?? 0.2) : 40,
      );
  }

  /**
   * @param {View} view
   * @param {boolean} [isNew]
   */
  show(view, isNew) {
    const { level, place, steps, par, readouts, events, pace } = view;
    if (isNew || steps !== this.view.steps || view.looks.length)
      this.stage.show(view, isNew ? 0 : 1000 * (pace ?? 0.11));
    this.view = view;
    this.upload = view.status === "playing" ? undefined : (view.recorded?.id ?? this.upload);
    for (const { event, cell, at, to, chain = 0 } of events) {
      const [tune, color, shakes] = EFFECTS[event] ?? [];
      const where = cell ?? at ?? to;
      if (tune) play([tune[0], tune[1], ...tune.slice(2).map((note) => Number(note) + chain)]);
      if (color && where) this.stage.surface.burst(where, color);
      if (!shakes) continue;
      this.stage.surface.shake();
      vibrate(80);
    }
    fill(this.title, `${this.game}: ${level} `, h("span", { className: "dim" }, place));
    const all = [["moves", steps], ...(par === null ? [] : [["par", par]]), ...readouts];
    fill(
      this.readouts,
      all.map(([name, value]) => h("span", {}, `${name} `, h("b", {}, value))),
    );
    this.bot.ariaPressed = String(view.bot);
    fill(this.remark, this.words());
    this.schedule();
  }

  /** @returns {import("../dom.js").Child[]} */
  words() {
    const [{ status, stars, advice, idea, pace, bot, steps }, upload] = [this.view, this.upload];
    const beside =
      upload !== undefined && h("button", { onclick: () => compare(upload) }, "Beside the solver");
    if (status === "won")
      return [
        "You won!",
        stars && h("span", { className: "stars" }, "★".repeat(stars).padEnd(3, "☆")),
        this.button("next", "Next level"),
        beside,
      ];
    if (status !== "playing")
      return [`You lost: ${advice ?? "out of time"}.`, this.button("restart", "Try again"), beside];
    if (bot) return ["The bot is playing. Any key takes over."];
    if (pace && !this.due)
      return [steps ? "Paused. Any move goes on." : "The clock starts with your first move."];
    return [advice ?? idea];
  }
}

/**
 * @param {string} game
 * @param {View} view
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function levelsScreen(game, view, signal) {
  const cabinet = new Cabinet(game, view, signal);
  const { canvas } = cabinet.stage.surface;
  addEventListener(
    "keydown",
    (event) => {
      const name = KEYS[event.key.toLowerCase()];
      if (!name || !isForGame(event)) return;
      event.preventDefault();
      cabinet.pad.hold(name);
      if (!event.repeat || view.pace === null) cabinet.press(name);
    },
    { signal },
  );
  addEventListener(
    "keyup",
    (event) => cabinet.pad.held.delete(KEYS[event.key.toLowerCase()] ?? ""),
    { signal },
  );
  addEventListener("blur", () => cabinet.due && cabinet.pause(), { signal });
  followFinger(canvas, game === "Castle", cabinet);
  const pad = GAMES[game].pad.map(([name, text]) => {
    const release = () => cabinet.pad.held.delete(name);
    return h(
      "button",
      {
        className: name,
        onpointerdown: () => {
          cabinet.pad.hold(name);
          cabinet.press(name);
        },
        onpointerup: release,
        onpointerleave: release,
      },
      text,
    );
  });
  const tools =
    view.pace === null
      ? [
          ["undo", "Undo"],
          ["redo", "Redo"],
          ["hint", "Hint"],
        ]
      : [["pause", "Pause"]];
  const buttons = [["previous", "‹"], ...tools, ["restart", "Restart"], ["next", "›"]].map(
    ([name, text]) => cabinet.button(name, text),
  );
  const extras = [
    ["help", "?", "Help"],
    ["options", "⚙", "Options"],
  ].map(([name, text, ariaLabel]) => Object.assign(cabinet.button(name, text), { ariaLabel }));
  return h(
    "div",
    { className: "cabinet" },
    h(
      "div",
      { className: "bar" },
      h("a", { className: "button", href: "#" }, "Menu"),
      cabinet.title,
      cabinet.bot,
      extras,
    ),
    [cabinet.readouts, canvas, cabinet.remark],
    pad.length > 0 && h("div", { className: `bar pad ${game}` }, pad),
    h("div", { className: "bar" }, buttons),
    h("p", { className: "bar keys dim" }, GAMES[game].keys),
  );
}
