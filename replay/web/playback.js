// One episode on the screen: its board, its score line and how it ended.

import { fill, h } from "./dom.js";
import { css, penOf, tile } from "./paint.js";

/**
 * @typedef {object} EpisodeInfo
 * @property {number} episode
 * @property {string} env
 * @property {string} level
 * @property {string} player
 * @property {"playing" | "won" | "lost" | "truncated"} status
 * @property {number | null} par
 * @property {number | null} excess the steps over par, in a win
 * @property {number} steps
 */

/**
 * @typedef {object} Frame
 * @property {number} step
 * @property {number[]} cells flattened pairs of a changed cell's row-major index and its new stack's index
 * @property {[string, string][]} [readouts] absent if they did not change
 * @property {string} [message]
 * @property {string} [action] the move that led here, in words
 * @property {number} [pace] the seconds of a step, in a game that runs in real time
 */

/**
 * @typedef {object} Playback
 * @property {EpisodeInfo} about
 * @property {{width: number, height: number}} size
 * @property {import("./paint.js").Color} background
 * @property {import("./paint.js").Look[]} looks
 * @property {[number, string | null][][]} stacks each distinct content of a cell, as indices of looks with their labels
 * @property {Frame[]} frames
 * @property {number[]} actions one for every step, even where frames are skipped
 * @property {{step: number, text: string}[]} [replies] what a language model wrote, each after so many steps
 */

/** What the player says. A page in another language replaces these. */
export const words = {
  playing: "Unfinished",
  won: "Won",
  lost: "Lost",
  truncated: "Out of time",
  step: "step",
  par: "par",
  over: "over par",
  under: "under par",
  even: "at par",
  board: "The board of",
  toggle: "Play or pause (space)",
  slider: "Step",
  speed: "Speed",
  speedKeys: "Speed (up, down)",
  first: "First step (Home)",
  back: "Step back (left)",
  forward: "Step on (right)",
  last: "Last step (End)",
  same: "Every move is the same.",
  sameUntilEnd: "The moves are the same until one episode ends.",
  otherStarts: "These episodes start differently, so their moves are not compared.",
  goThere: "Go there (D)",
  difference: "First different move: step",
};

/**
 * @param {EpisodeInfo["status"]} status
 * @returns {HTMLElement}
 */
export function badge(status) {
  return h("span", { className: `badge ${status}` }, words[status]);
}

/**
 * A playback's first frame, as a string that does not depend on how its looks are numbered.
 * @param {Playback} playback
 * @returns {string}
 */
function startKey({ about, frames, stacks, looks }) {
  const cells = frames[0].cells.filter((_, i) => i % 2 === 1);
  const things = cells.map((stack) =>
    stacks[stack].map(([look, label]) => [looks[look].name, label]),
  );
  return JSON.stringify([about.env, about.level, things]);
}

/**
 * The first step at which the playbacks' actions differ, up to the end of the shortest.
 * @param {Playback[]} playbacks
 * @returns {number | "none" | "other starts"}
 */
export function firstDifference(playbacks) {
  if (new Set(playbacks.map(startKey)).size > 1) return "other starts";
  const shared = Math.min(...playbacks.map(({ actions }) => actions.length));
  const index = playbacks[0].actions
    .slice(0, shared)
    .findIndex((action, i) => playbacks.some(({ actions }) => actions[i] !== action));
  return index < 0 ? "none" : index + 1;
}

export class Screen {
  /** @param {Playback} playback */
  constructor(playback) {
    const { about, size } = playback;
    this.playback = playback;
    this.canvas = h("canvas", { role: "img", "aria-label": `${words.board} ${about.level}` });
    this.canvas.style.aspectRatio = `${size.width} / ${size.height}`;
    this.canvas.style.setProperty("--shape", String(size.width / size.height));
    this.readouts = h("p", { className: "readouts" });
    this.remark = h("p", { className: "remark" });
    const name = h("span", {}, `#${about.episode} · ${about.env} · ${about.level}`);
    const title = h("figcaption", {}, h("b", {}, about.player), name);
    this.reply = h("blockquote", { className: "reply", tabIndex: 0, hidden: !playback.replies });
    /** @type {object | undefined} */
    this.shownReply = undefined;
    const parts = [title, this.canvas, this.readouts, this.remark, this.reply];
    this.element = h("figure", { className: "screen" }, parts);
    /** @type {Map<number, HTMLCanvasElement>} */
    this.tiles = new Map();
    this.side = 0;
    this.step = 0;
    new ResizeObserver(() => this.show(this.step)).observe(this.canvas);
  }

  /**
   * The index of the last frame at or before a step.
   * @param {number} step
   * @returns {number}
   */
  frameAt(step) {
    const next = this.playback.frames.findIndex((frame) => frame.step > step);
    return (next < 0 ? this.playback.frames.length : next) - 1;
  }

  /** @param {number} step */
  show(step) {
    const { about, frames, size } = this.playback;
    const [index, cells] = [this.frameAt(step), new Array(size.width * size.height)];
    /** @type {[string, string][]} */
    let readouts = [];
    for (const frame of frames.slice(0, index + 1)) {
      for (let i = 0; i < frame.cells.length; i += 2) cells[frame.cells[i]] = frame.cells[i + 1];
      readouts = frame.readouts ?? readouts;
    }
    this.step = step;
    this.paint(cells);

    const { message, action, step: shown } = frames[index];
    const all = [
      [words.step, shown],
      ...(about.par === null ? [] : [[words.par, about.par]]),
      ...readouts,
    ];
    const figures = all.map(([name, value]) => h("span", {}, `${name} `, h("b", {}, value)));
    fill(this.readouts, figures);
    const [isLast, over] = [index === frames.length - 1, about.excess];
    const par =
      over === null
        ? null
        : over
          ? `${Math.abs(over)} ${over > 0 ? words.over : words.under}`
          : words.even;
    fill(
      this.remark,
      isLast && badge(about.status),
      action && h("span", { className: "move" }, action),
      (isLast && par) || message,
    );
    this.showReply(shown);
  }

  /**
   * Shows the reply that played a step, scrolled to its end, where the answer is.
   * @param {number} step
   */
  showReply(step) {
    const reply = this.playback.replies?.findLast((it) => it.step < step);
    if (reply === this.shownReply) return;
    this.shownReply = reply;
    this.reply.textContent = reply?.text ?? "";
    this.reply.scrollTop = this.reply.scrollHeight;
  }

  /** @param {number[]} cells the index of each cell's stack */
  paint(cells) {
    const { size, looks, stacks, background } = this.playback;
    const side = Math.max(4, Math.ceil((this.canvas.clientWidth * devicePixelRatio) / size.width));
    if (side !== this.side) {
      Object.assign(this.canvas, { width: side * size.width, height: side * size.height });
      [this.side, this.tiles] = [side, new Map()];
    }
    const ctx = penOf(this.canvas);
    ctx.fillStyle = css(background);
    ctx.fillRect(0, 0, this.canvas.width, this.canvas.height);
    cells.forEach((stack, cell) => {
      const image =
        this.tiles.get(stack) ??
        tile(
          stacks[stack].map(([look, label]) => [looks[look], label]),
          side,
        );
      this.tiles.set(stack, image);
      ctx.drawImage(image, (cell % size.width) * side, Math.floor(cell / size.width) * side);
    });
  }
}
