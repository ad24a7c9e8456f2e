// Blast's screen: its figures, the effects of a move, and its keys.

import { fill, h } from "../../dom.js";
import { css } from "../../paint.js";
import { isOn, localNumber, menu, notify, translate } from "../api.js";
import { button, tool, topBar } from "../bars.js";
import { confirm, isForGame } from "../dialogs.js";
import { GameScreen } from "../game.js";
import { showHelp } from "../help.js";
import { music, play, vibrate } from "../sound.js";
import { Announcer, announcements } from "./announcer.js";
import { Backdrop } from "./backdrop.js";
import { Board, cellAt } from "./board.js";
import { gallery } from "./gallery.js";
import { followPointer, pressKey } from "./hand.js";
import { gameOverPanel, offerPanel } from "./panels.js";

/** @typedef {import("./board.js").State} State */

const POINTS_FRAMES = [
  { transform: "translateY(15vh) scale(0.8)" },
  { transform: "translateY(-23vh) scale(0.4)", opacity: 0.4 },
];
const BANNER_FRAMES = [
  { transform: "scale(0.4)" },
  { transform: "scale(1)", offset: 0.03 },
  { opacity: 1, offset: 0.7 },
  { transform: "scale(1.1)", opacity: 0 },
];

/** @extends {GameScreen<State>} */
export class BlastScreen extends GameScreen {
  /**
   * @param {import("../api.js").MenuEntry} entry
   * @param {State} state
   * @param {AbortSignal} signal
   */
  constructor(entry, state, signal) {
    super(entry, state, signal);
    this.announcer = new Announcer();
    this.backdrop = new Backdrop();
    this.board = new Board(state, signal);
    this.title = button("", () => this.worlds(), "world");
    this.figures = h("p", { className: "bar figures" });
    this.message = h("div", { className: "bar message", role: "status" });
    this.panel = h("div");
    /** What `message` and `panel` show. Rebuilding a button under a finger would lose its click. */
    this.shown = { message: "", panel: "" };
    const tools = [tool("hint", () => this.send("hint")), this.agentButton];
    this.element = h(
      "div",
      { className: "game blast" },
      this.backdrop.element,
      topBar(
        this.title,
        () => this.help(),
        () => this.more(),
      ),
      [this.figures, this.board.surface.canvas, this.message, this.assessment, this.panel],
      h("div", { className: "bar tools" }, tools),
    );
    followPointer(this.board, () => this.takeOver(), this.place);
    addEventListener("keydown", (event) => this.press(event), { signal });
    addEventListener("resize", () => this.backdrop.show(this.view.world, this.view.intensity), {
      signal,
    });
    music(() => ({ key: this.view.world.index, energy: this.view.intensity }), signal);
    this.show(state);
  }

  /** @returns {boolean} whether the person can place a piece now; a bot is stopped first */
  takeOver() {
    const { bot, offer, status } = this.view;
    if (bot) this.send("pause");
    return !bot && !offer && status === "playing";
  }

  /** @type {(move: import("./board.js").PieceMove) => Promise<void>} */
  place = async (move) => {
    this.board.dropped.push(move);
    try {
      await this.send("place", move);
    } finally {
      this.board.dropped = this.board.dropped.filter((other) => other !== move);
      this.board.surface.wake();
    }
  };

  /**
   * @override
   * @param {State} before
   */
  draw(before) {
    const { view, board } = this;
    const { world, hint, tutorial_move: lesson, bot, offer, status } = view;
    board.state = view;
    const isNewHint = hint && JSON.stringify(hint) !== JSON.stringify(before.hint);
    const aim = isNewHint ? hint : !board.held && lesson;
    const isTaken = board.held && !view.tray[board.held.slot].cells.length;
    if (bot || offer || status !== "playing" || isTaken || view.steps < before.steps)
      board.hold(undefined);
    else if (aim && !board.held?.isLifted)
      board.hold({ slot: aim.slot, corner: cellAt(aim.cell), isLifted: false });
    board.surface.wake();
    // The move has taken most of this frame's time, so its sound and sparks start on the next.
    const { effects } = view;
    if (effects) requestAnimationFrame(() => setTimeout(() => this.playEffects(before, effects)));
    this.backdrop.show(world, view.intensity);
    this.element.style.setProperty("--first", css(world.colors[0]));
    const mode = view.title && h("small", { className: "dim" }, view.title);
    const title = `${world.name} ${world.stage + 1}/4`;
    if (this.title.firstChild?.textContent !== title) fill(this.title, title, mode);
    this.drawFigures();
    this.drawPanel();
  }

  drawFigures() {
    const { score, safe, tray } = this.view;
    const figures = /** @type {const} */ (["best", "level", "revives", "combo"]).map((key) =>
      h("span", {}, `${translate(key)} `, h("b", {}, localNumber(this.view[key]))),
    );
    const count = tray.filter(({ cells }) => cells.length).length;
    const properties = {
      className: safe ? "pips safe" : "pips",
      title: translate("pips", { count }),
    };
    const pips = h("span", properties, "●".repeat(count).padEnd(3, "○"), safe && " ✓");
    fill(this.figures, h("b", { className: "score" }, localNumber(score)), figures, pips);
  }

  drawPanel() {
    const { view } = this;
    const [isOver, offer] = [view.status !== "playing", !view.bot && view.offer];
    const shown = {
      message: String([view.tutorial_move, view.note, this.rank]),
      panel: isOver || offer ? `${view.status} ${view.steps}` : "",
    };
    if (shown.message !== this.shown.message)
      fill(this.message, view.tutorial_move && translate("opening"), this.standing());
    if (shown.panel !== this.shown.panel) {
      const [again, compare] = [() => this.newGame(), () => this.compare()];
      /** @type {(accept: boolean) => unknown} */
      const answer = (accept) => this.send("answer", { accept });
      fill(
        this.panel,
        isOver ? gameOverPanel(view, again, compare) : offer && offerPanel(view, answer),
      );
      if (isOver && view.is_record) this.cheer();
    }
    this.element.classList.toggle("over", isOver);
    this.element.classList.toggle("asking", shown.panel !== "");
    this.shown = shown;
  }

  cheer() {
    play(["triangle", 0.7, 0, 4, 7, 12, 7, 12, 16, 19, 24]);
    for (let cell = 0; cell < 64; cell += 3)
      this.board.surface.burst(cellAt(cell), ["#ffd24a", "#fff"][cell % 2], 8);
  }

  /**
   * @param {State} before
   * @param {NonNullable<State["effects"]>} effects
   */
  playEffects(before, { cleared, points, banner }) {
    const [now, { surface }] = [this.view, this.board];
    // The chord rises with the combo, through a pentatonic scale.
    const degree = Math.min(now.combo, 14);
    const root = [0, 2, 4, 7, 9][degree % 5] + 12 * Math.floor(degree / 5) - 12;
    if (cleared.length) play(["triangle", 0.5, root, root + 4, root + 7, root + 12]);
    else play(["triangle", 0.09, -17]);
    vibrate(cleared.length ? 40 : 8);
    for (const cell of cleared) surface.burst(cellAt(cell), css(before.world.colors[cell % 2]), 7);
    if (cleared.length > 8) surface.shake();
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

  async newGame() {
    const isUnderWay = this.view.status === "playing" && this.view.steps > 0;
    if (isUnderWay && !(await confirm(translate("new_title"), translate("new")))) return;
    await this.send("new_game");
    if (this.view.mode === "agent") this.toggleBot("pretrained");
  }

  async worlds() {
    const world = await gallery(this.view.locks, this.view.opening);
    if (world < 0) return;
    await this.send("opening", { world });
    if (this.view.steps) notify(translate("next_opens", { world: menu.worlds[world].name }));
  }

  help() {
    const controls = { gestures: translate("drag_help"), keys: translate("page_keys") };
    showHelp(this.entry.game, this.view.help, controls);
  }

  async more() {
    await this.showMore([
      [translate("new_title"), () => this.newGame()],
      [translate("worlds"), () => this.worlds()],
    ]);
    this.backdrop.show(this.view.world, this.view.intensity);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!isForGame(event)) return;
    const key = event.key.toLowerCase();
    const answer = [...this.panel.querySelectorAll("button")].find((it) => it.dataset.key === key);
    /** @type {Record<string, (() => unknown) | undefined>} */
    const commands = {
      h: () => this.send("hint"),
      o: () => this.toggleBot("usual"),
      k: () => this.toggleBot("pretrained"),
      n: () => this.newGame(),
      g: () => this.worlds(),
      v: () => this.compare(),
      m: () => (location.hash = ""),
      "?": () => this.help(),
    };
    const command = answer ? () => answer.click() : commands[key];
    if (command && !event.repeat) command();
    else if (!(this.takeOver() && pressKey(this.board, key, this.place))) return;
    event.preventDefault();
  }
}
