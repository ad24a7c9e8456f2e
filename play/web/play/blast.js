// Blast: dragging and keys, the effects of a move, and its dialogs.

import { fill, h } from "../dom.js";
import { css } from "../paint.js";
import { Announcer } from "./announcer.js";
import { ask, askYesOrNo, gallery, isAsking, isForGame, options } from "./dialogs.js";
import { Surface, resizedPen } from "./surface.js";
import { call, compare, isOn, localNumber, menu, translate } from "./api.js";
import { music, play, vibrate } from "./sound.js";
import { MARGIN, SIZE, TRAY_TOP, drawBoard, landing, cellAt } from "./board.js";
import { paintWorld } from "./worlds.js";

/** @typedef {import("./board.js").State} State */

/** @type {Record<string, number[] | undefined>} */
const STEPS = {
  arrowup: [0, -1],
  arrowright: [1, 0],
  arrowdown: [0, 1],
  arrowleft: [-1, 0],
  w: [0, -1],
  d: [1, 0],
  s: [0, 1],
  a: [-1, 0],
};
const POINTS_FRAMES = [
  { top: "45%", scale: 0.8 },
  { top: "7%", scale: 0.4, opacity: 0.4 },
];
const BANNER_FRAMES = [
  { scale: 0.4 },
  { scale: 1, offset: 0.03 },
  { opacity: 1, offset: 0.7 },
  { scale: 1.1, opacity: 0 },
];

/**
 * What the announcer could say about a move, the most important first.
 * @param {State} before
 * @param {State} now
 * @returns {(string | false | null | undefined)[]}
 */
function announcements(before, now) {
  /** @type {(key: "score" | "combo", mark: number) => boolean} */
  const passes = (key, mark) => before[key] < mark && now[key] >= mark;
  const accepted = now.effects?.accepted;
  return [
    now.over && "over",
    passes("score", 1e6) && "million",
    before.world.name !== now.world.name &&
      (now.world.name.includes("ECLIPSE") ? "eclipse" : "world"),
    passes("combo", 50) && "combo_50",
    passes("combo", 25) && "combo_25",
    passes("score", 1e5) && "hundred_thousand",
    accepted && (before.offer === "combo" ? "saved" : "revived"),
    now.effects?.banner,
    now.level > before.level && "level",
    now.effects?.cleared.some((cell) => before.board.jewels.includes(cell)) && "jewel",
  ];
}

class Blast {
  /**
   * @param {State} state
   * @param {AbortSignal} signal
   */
  constructor(state, signal) {
    this.state = state;
    this.signal = signal;
    this.announcer = new Announcer();
    /** @type {import("./board.js").Hand | undefined} */
    this.hand = undefined;
    /** @type {number | undefined} */
    this.timer = undefined;
    signal.addEventListener("abort", () => clearTimeout(this.timer));
    this.backdrop = h("canvas", { className: "backdrop" });
    this.surface = new Surface((pen, now) => {
      const seconds = isOn("reduced_effects") ? 0 : now / 1000;
      paintWorld(resizedPen(this.backdrop, 1), this.state.world, this.state.intensity, seconds);
      drawBoard(pen, this.state, this.hand, now);
    }, signal);
    this.surface.size = SIZE;
    this.top = h("div", { className: "bar" });
    this.tools = h("div", { className: "bar message", role: "status" });
    this.figures = h("p", { className: "bar figures" });
    const parts = [this.backdrop, this.top, this.figures, this.surface.canvas, this.tools];
    this.element = h("div", { className: "game blast" }, parts);
    music(() => ({ key: this.state.world.index, energy: this.state.intensity }), signal);
    this.show(state);
  }

  /** @type {(command: string, details?: object) => Promise<void>} */
  send = async (command, details) => this.show(await call(command, details));

  /** @param {import("./board.js").PieceMove} placement */
  aim({ slot, cell }) {
    this.hand = { slot, corner: cellAt(cell), isLifted: false };
  }

  /** Plays the piece in hand if it fits. Otherwise a dragged piece returns to the tray. */
  drop() {
    const [hand, corner] = [this.hand, this.hand && landing(this.state, this.hand)];
    if (hand?.isLifted || corner !== undefined) this.hand = undefined;
    if (hand && corner !== undefined) this.send("place", { slot: hand.slot, cell: corner });
    else if (hand) play(["square", 0.1, -26]);
  }

  /** @param {State} state */
  show(state) {
    if (this.signal.aborted) return;
    if (state.effects) this.playEffects(this.state, state, state.effects);
    this.state = state;
    const hint = state.hint ?? state.tutorial_move;
    if (hint !== null) this.aim(hint);
    else if (state.bot || state.tray[this.hand?.slot ?? 0].cells.length === 0)
      this.hand = undefined;
    this.drawBars();
    clearTimeout(this.timer);
    const update = () => this.send(isAsking() ? "bot" : "update", { on: false });
    if (state.update_in !== null) this.timer = setTimeout(update, state.update_in);
    else if (!isAsking() && state.over) this.showGameOver();
    else if (!isAsking() && state.offer) this.askOffer();
  }

  drawBars() {
    const { world, score, safe, tray, bot, tutorial_move: tutorialMove } = this.state;
    /** @type {(text: string, onclick: () => unknown, className?: string) => HTMLElement} */
    const button = (text, onclick, className = "") =>
      h("button", { onclick, className, onmousedown: (event) => event.preventDefault() }, text);
    this.element.style.setProperty("--first", css(world.colors[0]));
    document.documentElement.lang = menu.language;
    const settings = button("⚙", () => this.settings());
    settings.ariaLabel = translate("options");
    fill(
      this.top,
      h("a", { className: "button", href: "#" }, translate("menu")),
      button(`${world.name} ${world.stage + 1}/4`, () => this.worlds(), "world"),
      button("?", () => this.help()),
      settings,
    );
    const figures = /** @type {const} */ (["best", "level", "revives", "combo"]).map((key) =>
      h("span", {}, `${translate(key)} `, h("b", {}, localNumber(this.state[key]))),
    );
    const dots = "●".repeat(tray.filter(({ cells }) => cells.length).length).padEnd(3, "○");
    const pips = h("span", { className: safe ? "pips safe" : "pips" }, dots, safe && " ✓");
    fill(this.figures, h("b", { className: "score" }, localNumber(score)), figures, pips);
    const hintButton = button(translate("hint"), () => this.send("hint"));
    const botButton = button(translate("bot_button"), () => this.send("bot", { on: !bot }));
    botButton.ariaPressed = String(bot);
    fill(this.tools, tutorialMove !== null && translate("opening"), hintButton, botButton);
  }

  /**
   * @param {State} before
   * @param {State} now
   * @param {NonNullable<State["effects"]>} effects
   */
  playEffects(before, now, { cleared, points, banner }) {
    // The chord rises with the combo, through a pentatonic scale.
    const degree = Math.min(now.combo, 14);
    const root = [0, 2, 4, 7, 9][degree % 5] + 12 * Math.floor(degree / 5) - 12;
    if (cleared.length) play(["triangle", 0.5, root, root + 4, root + 7, root + 12]);
    else play(["triangle", 0.09, -17]);
    vibrate(cleared.length ? 40 : 8);
    for (const cell of cleared)
      this.surface.burst(cellAt(cell), css(before.world.colors[cell % 2]), 7);
    if (cleared.length > 8) this.surface.shake();
    const isCalm = isOn("reduced_effects");
    /** @type {(text: string, moves: Keyframe[], duration: number) => void} */
    const flash = (text, moves, duration) => {
      const element = this.element.appendChild(h("p", { className: "banner" }, text));
      const frames = isCalm ? [{ opacity: 1 }, { opacity: 0 }] : moves;
      element.animate(frames, { duration, easing: "ease-in" }).onfinish = () => element.remove();
    };
    if (cleared.length && !isCalm) flash(`+${localNumber(points)}`, POINTS_FRAMES, 650);
    if (banner) flash(translate(banner), BANNER_FRAMES, 1500);
    this.announcer.announce(announcements(before, now), now.world.name);
  }

  async askOffer() {
    const { offer, revives, combo } = this.state;
    const key = offer === "combo" ? "save" : "revive";
    const answer = await askYesOrNo(key, { revives, combo });
    return this.send(answer < 0 ? "update" : "answer", { accept: answer === 0 });
  }

  async showGameOver() {
    const { statistics, score, best, clears, world, to_level: points, recorded } = this.state;
    const lines = [
      translate("statistics", { ...statistics, combo: statistics.best_combo, clears }),
      best >= score &&
        (best > score ? translate("to_record", { points: best - score }) : translate("record")),
      translate("to_world", { lines: world.to_next }),
      translate("to_level", { points }),
    ];
    const title = `${translate("over")}: ${localNumber(score)}`;
    const answer = await ask(title, lines, [
      translate("new_title"),
      translate("menu"),
      ...(recorded?.id ? [translate("beside")] : []),
    ]);
    if (answer === 0) this.send("new_game");
    else if (answer === 2 && recorded?.id) compare(recorded.id);
    else location.hash = "";
  }

  async settings() {
    const answer = await options([translate("worlds"), translate("new_title")]);
    this.drawBars();
    if (answer === 1) this.worlds();
    if (answer === 2) this.confirmNewGame();
  }

  help() {
    ask("Blast", [translate("help").split("\n")[0], translate("page_keys")], [translate("close")]);
  }

  async confirmNewGame() {
    if ((await askYesOrNo("new")) === 0) this.send("new_game");
  }

  async worlds() {
    const world = await gallery(this.state.locks, this.state.opening);
    if (world >= 0) this.send("opening", { world });
  }

  /** @param {PointerEvent} event */
  point(event) {
    const [x, y] = this.surface.place(event).map((at) => at - MARGIN);
    if (event.type === "pointerdown") {
      const slot = y > TRAY_TOP - 0.3 ? Math.floor((3 * x) / 8) : -1;
      if (!this.state.tray[slot]?.cells.length) return;
      this.hand = { slot, corner: [], isLifted: true };
      this.surface.canvas.setPointerCapture(event.pointerId);
      play(["sine", 0.08, 0]);
    }
    if (!this.hand?.isLifted) return;
    // A finger would hide the piece, so it floats above.
    const [width, height] = this.state.tray[this.hand.slot].extent;
    const top = event.pointerType === "touch" ? y - height - 0.8 : y - height / 2;
    this.hand.corner = [x - width / 2, top];
    if (event.type === "pointerup") this.drop();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const [key, { tray, bot, landings }] = [event.key.toLowerCase(), this.state];
    if (!isForGame(event)) return;
    const step = STEPS[key];
    const digit = tray[Number(key) - 1]?.cells.length ? Number(key) - 1 : undefined;
    if (bot || key === "o") this.send("bot", { on: !bot });
    else if (step || digit !== undefined) {
      const firstThatFits = landings.findIndex((all) => Object.keys(all).length);
      const slot = digit ?? this.hand?.slot ?? Math.max(0, firstThatFits);
      const corner = (this.hand?.corner ?? [3, 3]).map((at, i) =>
        Math.max(0, Math.min(8 - tray[slot].extent[i], Math.round(at) + (step?.[i] ?? 0))),
      );
      this.hand = { slot, corner, isLifted: false };
    } else if ((key === "enter" || key === " ") && this.hand) this.drop();
    else if (key === "h") this.send("hint");
    else if (key === "n") this.confirmNewGame();
    else if (key === "g") this.worlds();
    else if (key === "?") this.help();
    else if (key === "m") location.hash = "";
    else return;
    event.preventDefault();
  }
}

/**
 * @param {State} state
 * @param {AbortSignal} signal
 * @returns {HTMLElement}
 */
export function blastScreen(state, signal) {
  const blast = new Blast(state, signal);
  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup"])) {
    blast.surface.canvas.addEventListener(type, (event) => blast.point(event));
  }
  addEventListener("keydown", (event) => blast.press(event), { signal });
  return blast.element;
}
