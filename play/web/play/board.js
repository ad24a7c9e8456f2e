// Blast's board and tray on a canvas, and where things are on it.

import { css } from "../paint.js";
import { isOn } from "./api.js";

/** @typedef {{cells: number[], jewels: number[], extent: number[]}} Blocks */
/** @typedef {{slot: number, cell: number}} PieceMove */
/** @typedef {{slot: number, corner: number[], isLifted: boolean}} Hand the piece that is held; its corner is in cells, and may be fractional */
/**
 * @typedef {object} View
 * @property {Blocks} board
 * @property {Blocks[]} tray
 * @property {Record<number, number[] | undefined>[]} landings for each slot and each corner where its piece fits, the cells that it would clear
 * @property {"revive" | "combo" | null} offer
 * @property {import("./worlds.js").World & {name: string, to_next: number}} world
 * @property {{pieces: number, lines: number, best_combo: number}} statistics
 * @property {(number | null)[]} locks
 * @property {{accepted: boolean, cleared: number[], points: number, banner: string | null} | null} [effects]
 * @property {PieceMove | null} [hint]
 * @property {PieceMove | null} tutorial_move
 * @property {number | null} update_in the milliseconds until the bot's next move
 * @property {{id?: number} | null} recorded
 */
/** @typedef {View & Record<"score" | "best" | "combo" | "revives" | "level" | "intensity" | "clears" | "to_level" | "opening", number> & Record<"safe" | "over" | "bot", boolean>} State */

/** The cells that the canvas must hold: the board, a margin, and the tray under it. */
export const SIZE = [8.4, 11.6];
export const MARGIN = 0.2;
export const TRAY_TOP = 8.6;

/** @type {(cell: number) => number[]} */
export const cellAt = (cell) => [cell % 8, cell >> 3];

/**
 * The corner at which the piece in hand would land, if it fits there.
 * @param {State} state
 * @param {Hand} hand
 * @returns {number | undefined}
 */
export function landing({ landings }, { slot, corner }) {
  const [x, y] = corner.map(Math.round);
  return x >= 0 && x < 8 && landings[slot][8 * y + x] ? 8 * y + x : undefined;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Pick<Blocks, "cells" | "jewels">} blocks
 * @param {number[]} corner
 * @param {string} color
 * @param {number} [scale]
 */
function drawBlocks(pen, { cells, jewels }, [left, top], color, scale = 1) {
  for (const cell of cells) {
    pen.save();
    pen.transform(scale, 0, 0, scale, left + scale * (cell % 8), top + scale * (cell >> 3));
    /** @type {[string, number[]][]} */
    const layers = [
      [color, [0.04, 0.04, 0.92, 0.92]],
      ["#0003", [0.04, 0.78, 0.92, 0.18]],
      ["#fff4", [0.13, 0.12, 0.74, 0.2]],
    ];
    for (const [fill, [x, y, width, height]] of layers) {
      pen.fillStyle = fill;
      pen.beginPath();
      pen.roundRect(x, y, width, height, 0.13);
      pen.fill();
    }
    if (jewels.includes(cell)) {
      const jewel = new Path2D("M.5 .2L.76 .48L.5 .76L.24 .48z");
      Object.assign(pen, { fillStyle: "#ffd24a", strokeStyle: "#000", lineWidth: 0.06 });
      pen.fill(jewel);
      pen.stroke(jewel);
    }
    pen.restore();
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 * @param {Hand | undefined} hand
 * @param {number} now
 */
export function drawBoard(pen, state, hand, now) {
  const [[first, second], corner] = [state.world.colors.map(css), hand && landing(state, hand)];
  /** @type {(cells: number[], fill: string) => void} */
  const fillCells = (cells, fill) => {
    pen.beginPath();
    for (const cell of cells)
      pen.roundRect((cell % 8) + 0.04, (cell >> 3) + 0.04, 0.92, 0.92, 0.13);
    Object.assign(pen, { fillStyle: fill }).fill();
  };
  pen.beginPath();
  pen.roundRect(0.04, 0.04, 8.32, 8.32, 0.25);
  Object.assign(pen, { fillStyle: "#090c1ae6", strokeStyle: second, lineWidth: 0.05 }).fill();
  pen.stroke();
  pen.translate(MARGIN, MARGIN);
  fillCells([...Array(64).keys()], "#ffffff12");
  drawBlocks(pen, state.board, [0, 0], first);
  if (hand && corner !== undefined) {
    const shadow = state.tray[hand.slot].cells.map((cell) => cell + corner);
    const pulse = isOn("reduced_effects") ? 0.45 : 0.4 + 0.25 * Math.sin(now / 110);
    fillCells(shadow, "#ffffff55");
    fillCells(state.landings[hand.slot][corner] ?? [], `rgb(255 255 255 / ${pulse})`);
  }
  state.tray.forEach((piece, slot) => {
    const [[width, height], fits] = [piece.extent, Object.keys(state.landings[slot]).length > 0];
    const scale = Math.min(0.52, 2.5 / Math.max(width, height));
    pen.globalAlpha = hand?.slot === slot && hand.isLifted ? 0.25 : 1;
    const left = ((slot + 0.5) * 8) / 3 - (scale * width) / 2;
    const top = TRAY_TOP + 1.3 - (scale * height) / 2;
    drawBlocks(pen, piece, [left, top], fits ? second : "#666b80", scale);
  });
  if (hand) {
    Object.assign(pen, {
      globalAlpha: hand.isLifted ? 0.92 : corner === undefined ? 0.3 : 0.55,
      shadowColor: "#000",
      shadowBlur: 14,
      shadowOffsetY: 6,
    });
    const raised = hand.corner.map((at) => at - 0.1);
    drawBlocks(pen, state.tray[hand.slot], raised, second);
  }
  Object.assign(pen, { globalAlpha: 1, shadowColor: "#0000" });
}
