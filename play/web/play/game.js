// What the screens of all games share: calls, warnings, the leaderboard, the agent and replays.

import { fill, h } from "../dom.js";
import { browserStorage } from "../viewer/storage.js";
import { NAME_KEY, call, connection, localNumber, translate } from "./api.js";
import { gauge, tool } from "./bars.js";
import { ask, choose, confirm, isAsking, options } from "./dialogs.js";
import { download, fromBase64 } from "./files.js";
import { showFilm } from "./film.js";

/** @typedef {"usual" | "pretrained"} BotKind */
/**
 * @typedef {object} GameView
 * @property {string} mode
 * @property {string | null} title
 * @property {number} steps
 * @property {"playing" | "won" | "lost" | "truncated"} status
 * @property {BotKind | null} bot
 * @property {{moves: [string, number][], has_probabilities: boolean, value: number,
 *   value_is_probability: boolean} | null} assessment
 * @property {string | null} warning what the help that was just asked for would cost
 * @property {string | null} note what help has cost
 * @property {boolean} awaits_name
 * @property {{rank?: number | null} | null} [recorded]
 * @property {number | null} update_in the milliseconds until there is more to fetch
 */

/** @template {GameView} View */
export class GameScreen {
  /**
   * @param {import("./api.js").MenuEntry} entry
   * @param {View} view
   * @param {AbortSignal} signal
   */
  constructor(entry, view, signal) {
    this.entry = entry;
    this.view = view;
    this.signal = signal;
    /** The place on the day's leaderboard of the game that has just ended. @type {number | undefined} */
    this.rank = undefined;
    /** @type {number | undefined} */
    this.timer = undefined;
    this.isNaming = false;
    this.assessment = h("div", { className: "assessment", hidden: true });
    this.agentButton = tool("agent", () => this.toggleBot("pretrained"));
    this.agentButton.hidden = !entry.has_agent;
    signal.addEventListener("abort", () => clearTimeout(this.timer));
    // Keys were dropped while the connection was lost, and the release of one may be among them.
    addEventListener("connection", () => this.view.bot || this.send("pause"), { signal });
    const pauseIfHidden = () => document.hidden && this.send("pause");
    document.addEventListener("visibilitychange", pauseIfHidden, { signal });
  }

  /**
   * Makes a call and shows its answer. Help that has a cost is asked for again, if the person agrees.
   * @param {string} command
   * @param {object} [details]
   * @returns {Promise<any>}
   */
  async send(command, details) {
    // A move that was made at a frozen board is not meant for the one that comes back.
    if (this.signal.aborted || (connection.backend.isOffline && command !== "update")) return {};
    const [sent, answer] = [performance.now(), await call(command, details)];
    if (this.signal.aborted) return {};
    if (answer.screen) this.show(answer, sent);
    if (!answer.warning || command === "update" || isAsking()) return answer;
    const isAgreed = await confirm(this.entry.game, answer.warning);
    return isAgreed ? this.send(command, details) : this.send("pause");
  }

  /**
   * @param {View} view
   * @param {number} [sent] when it was asked for
   */
  show(view, sent = performance.now()) {
    const before = this.view;
    this.view = view;
    this.rank = view.status === "playing" ? undefined : (view.recorded?.rank ?? this.rank);
    this.agentButton.setAttribute("aria-pressed", String(view.bot === "pretrained"));
    this.drawAssessment();
    this.draw(before);
    clearTimeout(this.timer);
    const update = () => this.send(isAsking() && view.bot ? "pause" : "update");
    // Counting from when the call was sent makes up for the time that the next one will travel.
    if (view.update_in !== null)
      this.timer = setTimeout(update, sent + view.update_in - performance.now());
    if (view.awaits_name && !this.isNaming) this.askForName();
  }

  /** Each screen draws `this.view` here. @type {(before: View) => void} */
  draw() {}

  drawAssessment() {
    const { assessment, bot } = this.view;
    this.assessment.hidden = bot !== "pretrained";
    if (!assessment) return;
    /** @type {(label: string, number: number, isShare: boolean) => HTMLElement} */
    const row = (label, number, isShare) =>
      isShare
        ? gauge(label, number, `${Math.round(100 * number)}%`)
        : gauge(label, undefined, localNumber(Number(number.toFixed(3)) || 0));
    const { moves, has_probabilities, value, value_is_probability: isChance } = assessment;
    // The Q-values of good moves are nearly equal, so each shows how far it is behind the best.
    const best = has_probabilities ? 0 : Math.max(...moves.map(([, score]) => score));
    const rows = moves.map(([name, score]) => row(name, score - best, has_probabilities));
    fill(this.assessment, row(translate(isChance ? "win_chance" : "value"), value, isChance), rows);
  }

  /** @returns {import("../dom.js").Child[]} how the game counts */
  standing() {
    const [{ note }, { rank }] = [this.view, this];
    return [
      note && h("span", { className: "note" }, note),
      rank &&
        h("a", { className: "button", href: "./#/leaderboards" }, translate("rank", { rank })),
    ];
  }

  async askForName() {
    this.isNaming = true;
    // The keys of the last moves must not end up in the name.
    await new Promise((resolve) => setTimeout(resolve, 600));
    if (!this.signal.aborted && this.view.awaits_name) {
      const title = translate("name_title");
      const input = h("input", { maxLength: 40, autofocus: true, "aria-label": title });
      input.onkeyup = ({ key }) =>
        key === "Enter" && input.value && input.closest("dialog")?.close("0");
      if ((await ask(title, [input], [translate("ok"), translate("stay_guest")])) === 0)
        browserStorage.set(NAME_KEY, input.value);
      await this.send("sign");
    }
    this.isNaming = false;
  }

  /** @param {BotKind} kind */
  toggleBot(kind) {
    this.send(this.view.bot === kind ? "pause" : "bot", { kind });
  }

  async compare() {
    await this.send("pause");
    const { ticket } = await this.send("compare");
    if (!ticket) return;
    this.send("update");
    await showFilm(translate("beside"), ticket);
  }

  async download() {
    const { base64 } = await this.send("download");
    const name = `${this.entry.game}-${this.view.mode}.bgr`.toLowerCase();
    if (base64) download(name, fromBase64(base64));
  }

  /** @param {import("./dialogs.js").Choice[]} own */
  async showMore(own) {
    this.send("pause");
    await choose(this.entry.game, [
      ...own,
      this.view.status === "playing" && [translate("bot_button"), () => this.toggleBot("usual")],
      [translate("beside"), () => this.compare()],
      this.view.steps > 0 && [translate("download"), () => this.download()],
      [translate("options"), options],
    ]);
  }
}
