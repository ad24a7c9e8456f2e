// The backdrop of a world. Each stage adds more of its floating shapes.

import { fill, h } from "../../dom.js";
import { css, penOf } from "../../paint.js";
import { isOn } from "../api.js";
import { SCENERIES } from "./worlds.js";

/** @typedef {import("./worlds.js").World} World */

/** The tint of the sky at each intensity. */
const TINTS = ["#0000", "#ff8a3d1f", "#ff2d4a33", "#ffd24a38"];
/** A shape fits in a square of this many units, where the screen's shorter side has 100. */
const SHAPE_SIDE = 16;
const STAGE_DELAY = 1500;

/** @type {(world: World, which: number, alpha: number) => string} */
const tint = ({ colors }, which, alpha) =>
  css([colors[which][0], colors[which][1], colors[which][2], alpha]);

/**
 * Where each floating shape starts, as shares of the screen, and how near it is.
 * @type {(world: World) => {x: number, y: number, depth: number}[]}
 */
const shapesOf = ({ stage }) =>
  Array.from({ length: 8 + 5 * stage }, (_, i) => ({
    x: (i * 0.7416) % 1,
    y: (i * i * 0.2273 + i * 0.31) % 1,
    depth: 0.35 + ((i * 0.37) % 0.75),
  }));

/**
 * Draws a world's shape around the origin.
 * @param {CanvasRenderingContext2D} pen
 * @param {World} world
 * @param {number} i
 * @param {number} depth
 */
function paintShape(pen, world, i, depth) {
  const [, shape, , isOutline] = SCENERIES[world.index];
  const color = tint(world, i % 2, (isOutline ? 190 : 150) * depth);
  Object.assign(pen, { fillStyle: color, strokeStyle: color, lineWidth: 0.7, lineCap: "round" });
  if (isOutline) pen.stroke(new Path2D(shape));
  else pen.fill(new Path2D(shape));
}

/**
 * @param {number} width
 * @param {number} height
 * @param {World} world
 * @param {boolean} hasShapes whether they are painted in, and so stand still
 * @returns {HTMLCanvasElement}
 */
export function picture(width, height, world, hasShapes) {
  const pen = penOf(h("canvas", { width, height }));
  const [sky, unit] = [pen.createLinearGradient(0, 0, 0, height), Math.min(width, height) / 100];
  sky.addColorStop(0, tint(world, 0, 26));
  sky.addColorStop(1, tint(world, 1, 44 + 14 * world.stage));
  for (const fillStyle of ["#080a14", sky])
    Object.assign(pen, { fillStyle }).fillRect(0, 0, width, height);
  for (const [i, { x, y, depth }] of hasShapes ? shapesOf(world).entries() : []) {
    pen.setTransform(unit * depth, 0, 0, unit * depth, x * width, y * height);
    pen.rotate(SCENERIES[world.index][2][2] * i);
    paintShape(pen, world, i, depth);
  }
  // The ground keeps its shape: it is repeated on a wide screen, and stands at the bottom of a tall one.
  pen.fillStyle = tint(world, 0, 50 + 18 * world.stage);
  for (let left = 0; left < width; left += 100 * unit) {
    pen.setTransform(unit, 0, 0, unit, left, height - 100 * unit);
    pen.save();
    pen.clip(new Path2D("M0 0h100v100H0z"));
    pen.fill(new Path2D(SCENERIES[world.index][0]));
    pen.restore();
  }
  pen.resetTransform();
  return pen.canvas;
}

/**
 * Shapes that the browser's compositor moves, so that they cost the page no time.
 * @param {World} world
 * @returns {HTMLElement[]}
 */
function floatingShapes(world) {
  const [across, down, spin] = SCENERIES[world.index][2];
  const unit = Math.min(innerWidth, innerHeight) / 100;
  const speed = Math.max(Math.abs(across), Math.abs(down), 1);
  return shapesOf(world).map(({ x, y, depth }, i) => {
    const side = Math.ceil(SHAPE_SIDE * unit * depth);
    const pen = penOf(h("canvas", { width: side, height: side }));
    pen.setTransform(unit * depth, 0, 0, unit * depth, side / 2, side / 2);
    paintShape(pen, world, i, depth);
    // Each crosses most of the screen, and fades in and out on its way.
    const seconds = 80 / (speed * depth);
    const frames = [-0.5, -0.4, 0.4, 0.5].map((part) => {
      const [left, top] = [
        100 * x + (80 * part * across) / speed,
        100 * y + (80 * part * down) / speed,
      ];
      const transform = `translate(${left}vw, ${top}vh) rotate(${spin * seconds * part}rad)`;
      return { transform, offset: part + 0.5, opacity: Math.abs(part) < 0.5 ? 1 : 0 };
    });
    const timing = { duration: 1000 * seconds, iterationStart: (0.15 + i * 0.37) % 1 };
    pen.canvas.animate(frames, { ...timing, iterations: Infinity });
    return pen.canvas;
  });
}

export class Backdrop {
  constructor() {
    this.element = h("div", { className: "backdrop" });
    this.tint = h("div");
    /** What it was last painted for. */
    this.painted = "";
    this.stage = 0;
    /** @type {number | undefined} */
    this.timer = undefined;
  }

  /**
   * @param {World} world
   * @param {number} intensity
   */
  show(world, intensity) {
    this.tint.style.background = TINTS[intensity];
    const isCalm = isOn("reduced_effects");
    const key = String([world.index, world.colors, isCalm, innerWidth, innerHeight]);
    if (key === this.painted && world.stage === this.stage) return;
    const paint = () => {
      const ground = picture(innerWidth, innerHeight, world, isCalm);
      fill(this.element, ground, this.tint, !isCalm && floatingShapes(world));
    };
    clearTimeout(this.timer);
    // Painting takes several frames, so a new stage waits until its clear has been seen.
    if (key === this.painted) this.timer = setTimeout(paint, STAGE_DELAY);
    else paint();
    [this.painted, this.stage] = [key, world.stage];
  }
}
