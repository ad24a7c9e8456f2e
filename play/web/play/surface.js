// A canvas that is drawn whenever it changes, with shards that fly and a screen that shakes.

import { h } from "../dom.js";
import { penOf } from "../paint.js";
import { isOn, translate } from "./api.js";

/** @typedef {{x: number, y: number, dx: number, dy: number, color: string, born: number}} Shard */

/** The milliseconds that a shard lasts. */
const LIFE = 650;
/** A board scrolls if its cells would be smaller than this many pixels. */
const MIN_CELL_PIXELS = 19;
const SHAKE = 300;
/** The step of each key that moves a cursor. @type {Record<string, number[] | undefined>} */
export const STEPS = {
  arrowup: [0, -1],
  arrowright: [1, 0],
  arrowdown: [0, 1],
  arrowleft: [-1, 0],
  w: [0, -1],
  d: [1, 0],
  s: [0, 1],
  a: [-1, 0],
};

/** More pixels than this cost a phone frames, and can hardly be seen. @type {() => number} */
const density = () => Math.min(devicePixelRatio, 2);

/**
 * Draws a line with a black edge, so that it shows on any colour.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} outline SVG path data, in cells
 * @param {string} color
 */
export function strokeTwice(pen, outline, color) {
  Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  Object.assign(pen, { strokeStyle: "#000", lineWidth: 0.17 }).stroke(new Path2D(outline));
  Object.assign(pen, { strokeStyle: color, lineWidth: 0.08 }).stroke(new Path2D(outline));
}

export class Surface {
  /**
   * @param {(pen: CanvasRenderingContext2D, now: number) => boolean} draw in units of a cell; returns whether anything moves
   * @param {AbortSignal} signal
   * @param {() => void} [onResize]
   */
  constructor(draw, signal, onResize = () => {}) {
    this.canvas = h("canvas", {
      className: "board",
      role: "img",
      "aria-label": translate("board"),
    });
    /** The cells that must fit. */
    this.size = [1, 1];
    /** In pixels: the side of a cell, and the corner of the first. */
    this.side = 1;
    this.left = 0;
    this.top = 0;
    this.shaken = -Infinity;
    /** The point to keep in view, in cells. @type {number[] | undefined} */
    this.focus = undefined;
    /** @type {Shard[]} */
    this.shards = [];
    // Chromium would take a quick stroke for a fling, and then swallow the next tap.
    this.canvas.addEventListener("touchmove", (event) => event.preventDefault());
    this.draw = draw;
    this.isDue = false;
    this.signal = signal;
    // Resizing clears a canvas, so it is drawn again before the screen shows that.
    const observer = new ResizeObserver(() => {
      const { clientWidth, clientHeight } = this.canvas;
      const [width, height] = [clientWidth, clientHeight].map((it) => Math.round(it * density()));
      Object.assign(this.canvas, { width, height });
      onResize();
      this.frame();
    });
    observer.observe(this.canvas);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** Has it drawn on the next frame. */
  wake() {
    if (this.isDue || this.signal.aborted) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.frame();
    });
  }

  frame() {
    const [pen, { width, height }, now] = [penOf(this.canvas), this.canvas, performance.now()];
    if (!width || !height) return;
    const fit = Math.min(width / this.size[0], height / this.size[1], 76 * density());
    this.side = Math.floor(Math.max(fit, this.focus ? MIN_CELL_PIXELS * density() : 2));
    [this.left, this.top] = [width, height].map((length, axis) => {
      const [spare, focus] = [length - this.side * this.size[axis], this.focus?.[axis] ?? 0];
      return Math.round(
        spare >= 0 ? spare / 2 : Math.max(spare, Math.min(0, length / 2 - this.side * focus)),
      );
    });
    const quake = (Math.max(0, 1 - (now - this.shaken) / SHAKE) * this.side) / 6;
    const left = this.left + Math.round(quake * Math.sin(now / 11));
    const top = this.top + Math.round(quake * Math.cos(now / 7));
    pen.clearRect(0, 0, width, height);
    pen.save();
    pen.setTransform(this.side, 0, 0, this.side, left, top);
    const isMoving = this.draw(pen, now);
    this.shards = this.shards.filter(({ born }) => now - born < LIFE);
    for (const { x, y, dx, dy, color, born } of this.shards) {
      const age = (now - born) / LIFE;
      Object.assign(pen, { fillStyle: color, globalAlpha: 1 - age });
      pen.fillRect(x + dx * age, y + dy * age + 1.5 * age * age, 0.2 - age / 8, 0.2 - age / 8);
    }
    pen.restore();
    if (isMoving || quake || this.shards.length) this.wake();
  }

  /**
   * Where a pointer is, in cells.
   * @param {PointerEvent} event
   * @returns {[number, number]}
   */
  place({ clientX, clientY }) {
    const { x, y } = this.canvas.getBoundingClientRect();
    return [
      ((clientX - x) * density() - this.left) / this.side,
      ((clientY - y) * density() - this.top) / this.side,
    ];
  }

  /**
   * @param {number[]} cell
   * @param {string} color
   * @param {number} [count]
   */
  burst([x, y], color, count = 12) {
    for (let i = isOn("reduced_effects") ? 0 : count; i > 0; i--) {
      const [angle, speed] = [7 * Math.random(), 0.4 + 1.6 * Math.random()];
      const [dx, dy] = [speed * Math.cos(angle), speed * Math.sin(angle) - 0.6];
      this.shards.push({ x: x + 0.4, y: y + 0.4, dx, dy, color, born: performance.now() });
    }
    this.wake();
  }

  shake() {
    if (!isOn("reduced_effects")) this.shaken = performance.now();
    this.wake();
  }
}
