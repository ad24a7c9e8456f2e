// The screen of any game that is played by its guide. It reports keys and draws what comes back:
// the controls and the clock are in `controller.rs`.

import { fill, h } from "../dom.js";
import { tile } from "../paint.js";
import { translate } from "./api.js";
import { button, stars, tool, topBar } from "./bars.js";
import { ask, confirm, isForGame } from "./dialogs.js";
import { GameScreen } from "./game.js";
import { showHelp } from "./help.js";
import { SceneView } from "./scene.js";
import { play, vibrate } from "./sound.js";
import { describeGestures, followFinger, touchButtons } from "./touch.js";

/**
 * @typedef {{help: import("./help.js").Help, controls: import("./touch.js").Control[],
 *   keys: [string, string][], animations: import("./scene.js").Animations, real_time: boolean,
 *   par_kind: string | null}} Guide
 * @typedef {import("./game.js").GameView & import("./scene.js").Scene & {readouts: [string, string][],
 *   pace: number | null, legend: [string, string][], level: number, has_other_levels: boolean,
 *   par: number | null, stars: number | null, campaign: number[] | null, tip: string | null,
 *   message: string | null, is_paused: boolean, guide: Guide,
 *   events: {event: string, cell?: number[], at?: number[], to?: number[], chain?: number}[]}} View
 */

/** The milliseconds that a move glides for in a turn-based game. */
const TURN_ANIMATION = 110;
/** The button that restarts asks first after this many moves. */
const WORTH_KEEPING = 5;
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

/** @extends {GameScreen<View>} */
export class LevelsScreen extends GameScreen {
  /**
   * @param {import("./api.js").MenuEntry} entry
   * @param {View} view
   * @param {AbortSignal} signal
   */
  constructor(entry, view, signal) {
    super(entry, view, signal);
    this.guide = view.guide;
    this.scene = new SceneView(view.guide.animations, signal);
    this.title = h("h1");
    this.readouts = h("p", { className: "bar readouts" });
    this.message = h("div", { className: "bar message", role: "status" });
    /** What `message` shows. Rebuilding its buttons under a finger would lose the click. */
    this.news = "";

    const [{ canvas }, { controls, real_time: isRealTime }] = [this.scene.surface, view.guide];
    /** @type {(name: "pause" | "undo" | "redo" | "hint", key: string) => HTMLElement} */
    const press = (name, key) => tool(name, () => this.key(key, "down"));
    this.pauseButton = press("pause", "p");
    const turns = [press("undo", "u"), press("redo", "y"), press("hint", "h")];
    const tools = [tool("restart", () => this.restart()), this.agentButton];
    this.element = h(
      "div",
      { className: "game" },
      topBar(
        this.title,
        () => this.help(),
        () => this.more(),
      ),
      [this.readouts, canvas, this.message, this.assessment, touchButtons(controls, this.key)],
      h("div", { className: "bar tools" }, isRealTime ? this.pauseButton : turns, tools),
      h("p", { className: "bar keys dim" }, this.keysText()),
    );
    followFinger(canvas, controls, this.key);
    addEventListener("keydown", (event) => this.press(event), { signal });
    addEventListener("keyup", (event) => this.key(keyName(event) ?? "", "up"), { signal });
    // A page without the focus would miss the release of a key.
    addEventListener("blur", () => isRealTime && !this.view.bot && this.send("pause"), { signal });
    this.show(view);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const key = keyName(event);
    if (!key || !isForGame(event)) return;
    event.preventDefault();
    if (!event.repeat || (!this.guide.real_time && !"rnbokh".includes(key))) this.key(key, "down");
  }

  /** @type {import("./touch.js").SendKey} */
  key = (key, event) => {
    if (event === "up") return this.guide.real_time && this.send("key", { key, event });
    if (key === "m") location.hash = "";
    else if (key === "v") this.compare();
    else if (key === "?") this.help();
    else this.send("key", { key, event });
  };

  async restart() {
    if (this.view.status === "playing" && this.view.steps > WORTH_KEEPING) {
      this.send("pause");
      if (!(await confirm(translate("restart"), translate("restart_question")))) return;
    }
    this.key("r", "down");
  }

  more() {
    const [{ game, has_editor }, { mode, has_other_levels }] = [this.entry, this.view];
    const edit = async () => {
      const { code } = await this.send("level_code");
      if (code) location.hash = `${game}/edit/${code}`;
    };
    this.showMore([
      has_other_levels && [translate("next_level"), () => this.key("n", "down")],
      has_other_levels && [translate("previous_level"), () => this.key("b", "down")],
      mode === "campaign" && [translate("levels"), () => (location.hash = `${game}/levels`)],
      has_editor && mode !== "daily" && [translate("edit_level"), edit],
    ]);
  }

  help() {
    const { help, controls, par_kind: hasPar } = this.guide;
    const legend = this.view.legend.map(([name, meaning]) => {
      const look = this.scene.looks.get(name);
      return h("span", {}, look && tile([[look, null]], 56), meaning);
    });
    const par = hasPar ? [[translate("stars_title"), translate("stars_help")]] : [];
    const keys = `${this.keysText()} · ${translate("level_keys")}`;
    this.send("pause");
    showHelp(
      this.entry.game,
      { ...help, tips: [...help.tips, ...par] },
      { gestures: describeGestures(controls), keys },
      h("p", { className: "looks" }, legend),
    );
  }

  /** @returns {string} */
  keysText() {
    return this.guide.keys.map(([keys, label]) => `${keys}: ${label}`).join(" · ");
  }

  /**
   * @override
   * @param {View} before
   */
  draw(before) {
    const { view, entry } = this;
    const { level, steps, par, pace, status, tip, message } = view;
    const isNew = view === before || level !== before.level || (!steps && before.steps);
    if (isNew || steps !== before.steps || view.looks.length)
      this.scene.show(view, isNew ? 0 : pace ? 1000 * pace : TURN_ANIMATION);
    if (isNew && view.mode === "campaign")
      history.replaceState(history.state, "", `#${entry.game}/campaign/${level + 1}`);
    view.events.forEach((event) => this.playEffect(event));
    fill(this.title, entry.game, h("small", { className: "dim" }, view.title));
    const own = [[translate("moves"), steps], ...(par === null ? [] : [[translate("par"), par]])];
    fill(
      this.readouts,
      [...own, ...view.readouts].map(([name, it]) => h("span", {}, `${name} `, h("b", {}, it))),
    );
    this.pauseButton.setAttribute("aria-pressed", String(view.is_paused && steps > 0));

    const texts = status === "playing" && (!message || !steps) ? [tip, message] : [message];
    const news = String([status, texts, view.stars, view.note, this.rank]);
    const parts = texts.map((text) => text && h("span", {}, text));
    if (news !== this.news) fill(this.message, parts, this.endButtons(), this.standing());
    this.news = news;
    this.element.classList.toggle("over", status !== "playing");
    if (view.campaign && !before.campaign) this.showEnding(view.campaign);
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
    const { status, stars: count, has_other_levels: goesOn, mode } = this.view;
    if (status === "playing") return [];
    const [name, key] = status === "won" && goesOn ? ["next_level", "n"] : ["try_again", "r"];
    const next = async () => {
      await this.send("key", { key, event: "down" });
      if (mode === "agent") this.toggleBot("pretrained");
    };
    return [
      count && stars(count),
      button(translate(name), next, "primary"),
      button(translate("beside"), () => this.compare()),
    ];
  }

  /**
   * The ending comes with the win that completes the campaign, and with any win of its last level.
   * @param {number[]} all the stars of each level
   */
  async showEnding(all) {
    const [{ game, stars: known }, { level }] = [this.entry, this.view];
    if (!known.includes(0) && level < all.length - 1) return;
    this.entry.stars = all;
    const counts = { won: all.reduce((sum, count) => sum + count), all: 3 * all.length };
    const content = [h("p", { className: "cheer" }, "★ ★ ★"), translate("stars_of", counts)];
    const answers = [translate("levels"), translate("close")];
    const title = translate("campaign_done");
    if ((await ask(title, [...content, translate("campaign_more")], answers)) === 0)
      location.hash = `${game}/levels`;
  }
}
