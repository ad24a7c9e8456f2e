// What the board and the blocks of each world are made of.

import { h } from "../../dom.js";
import { penOf } from "../../paint.js";
import { disc, repeat, star } from "./worlds.js";

/**
 * The colour of the board, the radius of a block's corners, and the lines that are cut into blocks
 * and empty cells. The last two are on a grid of 10 by 10 around (0, 0).
 * @typedef {[plate: string, radius: number, lines: string]} Material
 */

/** @type {Material[]} In the order of the worlds. */
const MATERIALS = [
  ["#070a1c", 1.2, "M-3-3h6v6h-6z"], // neon tubes
  ["#2a1024", 3.2, "M-5-1L-1-5M-5 4L4-5M-1 5L5-1"], // striped candy
  ["#10241a", 2.6, repeat(4, (i) => disc(1.3, i % 2 ? 1.4 : -1.4, i > 1 ? 1.4 : -1.4))], // petals
  ["#06243a", 2, repeat(3, (i) => `M-6 ${2.6 * i - 2.6}q1.5-1.5 3 0t3 0t3 0t3 0`)], // ripples
  ["#2b170c", 0.8, "M-5-3q5 1 10-1M-5 3q5-1 10 1M-5 0h2q3-2.5 5 0q-2 2.5-5 0M2 0h3"], // wood
  ["#0d1f33", 0.4, "M-5-5L-1 0L5-3M-1 0L1 5M-1 0L-5 3M2-1.5L5 4"], // ice
  ["#1c1e22", 0.5, "M-5-1.7h10M-5 1.7h10M0-5v3.3M-2.5-1.7v3.4M2.5-1.7v3.4M0 1.7V5"], // bricks
  ["#0c0820", 2.2, star(4, 2.6, 0.6) + disc(0.2, 3, -3) + disc(0.2, -3, 2.8)], // stars
  ["#1f0a08", 1, "M-5-2l3 1 1 2-2 4M-2-1l2-4M-1 1l3 0 3-3M2 1l1 4"], // cracked basalt
  ["#182030", 0.6, repeat(4, (i) => disc(0.5, i % 2 ? 3 : -3, i > 1 ? 3 : -3))], // riveted steel
  ["#03122b", 2.4, "M-5-2a2.5 2.5 0 0 0 5 0a2.5 2.5 0 0 0 5 0M-2.5 .5a2.5 2.5 0 0 0 5 0"], // scales
  ["#22304f", 3.8, "M-3 2a1.5 1.5 0 0 1 .5-3a2.3 2.3 0 0 1 4.5 0a1.5 1.5 0 0 1 .5 3z"], // clouds
  ["#020a04", 0, "M-5-3h7M-2-1h7M-5 1h4M1 1h2M-3 3h8"], // scan lines
  ["#14204a", 0.9, disc(2.3)], // studs
  ["#261a0c", 1.4, star(8, 3.4, 2.5) + disc(0.9)], // cogs
  ["#0b2a1a", 1.6, "M0-3.6L2.6 0L0 3.6L-2.6 0z"], // diamonds on felt
  ["#2e1d12", 0.7, "M-4 3L0-3.5L4 3zM0-3.5L1.5 3"], // carved sandstone
  ["#262a33", 0.3, "M-4-1L-2-4L-4 2L1-4L-3 4L4-3L1 4L4 1"], // pencil
  ["#1d0d10", 0.5, "M-1.7-5V5M1.7-5V5M-5-1.7H5M-5 1.7H5"], // a paper screen
];

/**
 * A canvas whose pen counts in cells.
 * @param {number} cells
 * @param {number} side of a cell, in pixels
 * @returns {CanvasRenderingContext2D}
 */
function square(cells, side) {
  const length = Math.ceil(cells * side);
  const pen = penOf(h("canvas", { width: length, height: length }));
  pen.scale(side, side);
  return pen;
}

/**
 * @param {number} world
 * @param {number} side in pixels
 * @param {string | undefined} color an empty cell has none
 * @param {boolean} [hasJewel]
 * @returns {HTMLCanvasElement}
 */
export function blockPicture(world, side, color, hasJewel) {
  const [[, radius, lines], pen] = [MATERIALS[world], square(1, side)];
  pen.transform(0.1, 0, 0, 0.1, 0.5, 0.5);
  pen.roundRect(-4.6, -4.6, 9.2, 9.2, radius);
  pen.clip();
  Object.assign(pen, { fillStyle: color ?? "#ffffff10" }).fill();
  Object.assign(pen, { strokeStyle: color ? "#0005" : "#ffffff0d", lineWidth: 0.55 });
  pen.stroke(new Path2D(lines));
  if (color) {
    Object.assign(pen, { fillStyle: "#0003" }).fillRect(-5, 3.4, 10, 2);
    Object.assign(pen, { fillStyle: "#fff4" }).fillRect(-5, -5, 10, 1.4);
  }
  if (hasJewel) {
    const jewel = new Path2D("M0-3.2L2.9 0L0 3.2L-2.9 0z");
    Object.assign(pen, { fillStyle: "#ffd24a", strokeStyle: "#000", lineWidth: 0.7 }).fill(jewel);
    pen.stroke(jewel);
  }
  return pen.canvas;
}

/**
 * The empty board, with a rim around it.
 * @param {number} world
 * @param {number} side of a cell, in pixels
 * @param {number} rim in pixels
 * @param {string} color of the rim
 * @returns {HTMLCanvasElement}
 */
export function platePicture(world, side, rim, color) {
  const [[plate, radius], length] = [MATERIALS[world], 8 * side + 2 * rim];
  const [pen, cell] = [square(1, length), blockPicture(world, side, undefined)];
  pen.resetTransform();
  pen.roundRect(rim / 5, rim / 5, length - rim / 2.5, length - rim / 2.5, (side * radius) / 8);
  Object.assign(pen, { fillStyle: plate, strokeStyle: color, lineWidth: rim / 4 }).fill();
  pen.stroke();
  for (let i = 0; i < 64; i++) pen.drawImage(cell, rim + side * (i % 8), rim + side * (i >> 3));
  return pen.canvas;
}
