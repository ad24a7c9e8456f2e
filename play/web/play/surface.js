// A canvas that is drawn on every frame, with shards that fly and a screen that shakes.

import { h } from "../dom.js";
import { penOf } from "../paint.js";
import { isOn } from "./api.js";

/** @typedef {{x: number, y: number, dx: number, dy: number, color: string, born: number}} Shard */

/** The milliseconds that a shard lasts. */
const LIFE = 650;
/** A board scrolls if its cells would be smaller than this many pixels. */
const MIN_CELL_PIXELS = 19;

/**
 * Resizes a canvas to its size on the screen, and returns its context.
 * @param {HTMLCanvasElement} canvas
 * @param {number} [density]
 * @returns {CanvasRenderingContext2D}
 */
export function resizedPen(canvas, density = devicePixelRatio) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((length) =>
    Math.round(length * density),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return penOf(canvas);
}

export class Surface {
  /**
   * @param {(pen: CanvasRenderingContext2D, now: number) => void} draw in units of a cell
   * @param {AbortSignal} signal
   */
  constructor(draw, signal) {
    this.canvas = h("canvas", { className: "board" });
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
    const frame = () => {
      if (signal.aborted) return;
      if (this.canvas.clientHeight) this.frame(draw, performance.now());
      requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
  }

  /**
   * @param {(pen: CanvasRenderingContext2D, now: number) => void} draw
   * @param {number} now
   */
  frame(draw, now) {
    const [pen, { width, height }] = [resizedPen(this.canvas), this.canvas];
    const fit = Math.min(width / this.size[0], height / this.size[1], 76 * devicePixelRatio);
    this.side = Math.floor(Math.max(fit, this.focus ? MIN_CELL_PIXELS * devicePixelRatio : 2));
    [this.left, this.top] = [width, height].map((length, axis) => {
      const [spare, focus] = [length - this.side * this.size[axis], this.focus?.[axis] ?? 0];
      return Math.round(
        spare >= 0 ? spare / 2 : Math.max(spare, Math.min(0, length / 2 - this.side * focus)),
      );
    });
    const quake = (Math.max(0, 1 - (now - this.shaken) / 300) * this.side) / 6;
    const left = this.left + Math.round(quake * Math.sin(now / 11));
    const top = this.top + Math.round(quake * Math.cos(now / 7));
    pen.reset();
    pen.setTransform(this.side, 0, 0, this.side, left, top);
    draw(pen, now);
    this.shards = this.shards.filter(({ born }) => now - born < LIFE);
    for (const { x, y, dx, dy, color, born } of this.shards) {
      const age = (now - born) / LIFE;
      Object.assign(pen, { fillStyle: color, globalAlpha: 1 - age });
      pen.fillRect(x + dx * age, y + dy * age + 1.5 * age * age, 0.2 - age / 8, 0.2 - age / 8);
    }
  }

  /**
   * Where a pointer is, in cells.
   * @param {PointerEvent} event
   * @returns {[number, number]}
   */
  place({ clientX, clientY }) {
    const { x, y } = this.canvas.getBoundingClientRect();
    return [
      ((clientX - x) * devicePixelRatio - this.left) / this.side,
      ((clientY - y) * devicePixelRatio - this.top) / this.side,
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
  }

  shake() {
    if (!isOn("reduced_effects")) this.shaken = performance.now();
  }
}
