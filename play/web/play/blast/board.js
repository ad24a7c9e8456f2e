// Blast's board and tray on a canvas, and where things are on it.

import { css } from "../../paint.js";
import { isOn } from "../api.js";
import { Surface, strokeTwice } from "../surface.js";
import { blockPicture, platePicture } from "./materials.js";

/** @typedef {{cells: number[], jewels: number[], extent: number[]}} Blocks */
/** @typedef {{slot: number, cell: number}} PieceMove */
/**
 * The piece that is held. Its corner is in cells, and may be fractional.
 * @typedef {{slot: number, corner: number[], isLifted: boolean, isOverTray?: boolean}} Held
 */
/**
 * @typedef {object} View
 * @property {import("../help.js").Help} help
 * @property {Blocks} board
 * @property {Blocks[]} tray
 * @property {Record<number, number[] | undefined>[]} landings for each slot and each corner where its piece fits, the cells that it would clear
 * @property {"revive" | "combo" | null} offer
 * @property {import("./worlds.js").World & {name: string, to_next: number, share: number}} world
 * @property {{pieces: number, lines: number, best_combo: number}} statistics
 * @property {(number | null)[]} locks
 * @property {{accepted: boolean, cleared: number[], points: number, banner: string | null} | null} effects
 * @property {PieceMove | null} hint
 * @property {PieceMove | null} tutorial_move
 */
/** @typedef {View & import("../game.js").GameView & Record<"score" | "best" | "combo" | "revives" | "level" | "intensity" | "clears" | "to_level" | "level_share" | "opening", number> & Record<"safe" | "sets_records" | "is_record", boolean>} State */

/** All of these are in cells. */
const RIM = 0.2;
/** A finger would hide its piece, so the piece floats this far above it. */
export const LIFT = 0.6;
/**
 * The tray is under the board, or beside it on a wide canvas. It begins at `edge`, which leaves a
 * finger room under the bottom row.
 */
const LAYOUTS = {
  tall: { size: [8.4, 12], axis: 1, edge: 9.15, middle: 10.45 },
  wide: { size: [11.7, 9.3], axis: 0, edge: 8.5, middle: 9.95 },
};
/** A hand whose fingertip is at (0, 0). */
const HAND =
  "M-.14 .1a.14 .14 0 0 1 .28 0v.45l.55 .13q.2 .07 .17 .3l-.1 .5h-.8l-.45-.6q.1-.2 .35 .05z";
const LESSON = 2400;

/** @type {(cell: number) => number[]} */
export const cellAt = (cell) => [cell % 8, cell >> 3];

export class Board {
  /**
   * @param {State} state
   * @param {AbortSignal} signal
   */
  constructor(state, signal) {
    this.state = state;
    /** @type {Held | undefined} */
    this.held = undefined;
    /** The moves that have been sent and not answered. They show as made. @type {PieceMove[]} */
    this.dropped = [];
    this.layout = LAYOUTS.tall;
    /** @type {Map<string, HTMLCanvasElement>} */
    this.pictures = new Map();
    this.picturesKey = "";
    /** @type {Surface} */
    this.surface = new Surface(
      (pen, now) => this.draw(pen, now),
      signal,
      () => {
        const [{ width, height }, { wide, tall }] = [this.surface.canvas, LAYOUTS];
        this.layout = width / wide.size[0] > height / tall.size[1] ? wide : tall;
        this.surface.size = this.layout.size;
      },
    );
  }

  /** @param {Held | undefined} held */
  hold(held) {
    this.held = held;
    this.surface.wake();
  }

  /** @type {(slot: number) => boolean} */
  hasPiece = (slot) =>
    Boolean(this.state.tray[slot]?.cells.length) && !this.dropped.some((it) => it.slot === slot);

  /**
   * Where a pointer is, in cells from the board's corner.
   * @type {(event: PointerEvent) => number[]}
   */
  place = (event) => this.surface.place(event).map((at) => at - RIM);

  /** @type {(point: number[]) => boolean} */
  isInTray = (point) => point[this.layout.axis] > this.layout.edge;

  /** @type {(point: number[]) => number} */
  slotAt = (point) => Math.max(0, Math.min(2, Math.floor((3 * point[1 - this.layout.axis]) / 8)));

  /** @type {(slot: number) => number[]} */
  middleOf = (slot) =>
    [0, 1].map((axis) => (axis === this.layout.axis ? this.layout.middle : ((slot + 0.5) * 8) / 3));

  /** @returns {number | undefined} the corner at which the held piece would land, if it fits there */
  landing() {
    if (!this.held || this.held.isOverTray) return undefined;
    const [x, y] = this.held.corner.map(Math.round);
    const fits = x >= 0 && x < 8 && this.state.landings[this.held.slot][8 * y + x];
    return fits ? 8 * y + x : undefined;
  }

  /**
   * Painting a picture once is far quicker than filling its shapes on each frame.
   * @param {string} name
   * @param {(world: number, side: number) => HTMLCanvasElement} paint
   * @returns {HTMLCanvasElement}
   */
  picture(name, paint) {
    const [{ index }, { side }] = [this.state.world, this.surface];
    if (this.picturesKey !== `${index} ${side}`) this.pictures.clear();
    this.picturesKey = `${index} ${side}`;
    const picture = this.pictures.get(name) ?? paint(index, side);
    this.pictures.set(name, picture);
    return picture;
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Pick<Blocks, "cells" | "jewels">} blocks
   * @param {number[]} corner
   * @param {string} color
   * @param {number} [scale]
   */
  drawBlocks(pen, { cells, jewels }, [left, top], color, scale = 1) {
    for (const cell of cells) {
      const [[x, y], isJewel] = [cellAt(cell), jewels.includes(cell)];
      const block = this.picture(`${color} ${isJewel}`, (...at) =>
        blockPicture(...at, color, isJewel),
      );
      pen.drawImage(block, left + scale * x, top + scale * y, scale, scale);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} now
   * @returns {boolean} whether anything moves
   */
  draw(pen, now) {
    const [{ state, held }, { side }, corner] = [this, this.surface, this.landing()];
    const [[first, second], rim] = [state.world.colors.map(css), Math.round(RIM * side)];
    const plate = this.picture(`plate ${second}`, (...at) => platePicture(...at, rim, second));
    pen.drawImage(plate, 0, 0, plate.width / side, plate.height / side);
    pen.translate(rim / side, rim / side);
    this.drawBlocks(pen, state.board, [0, 0], first);
    for (const { slot, cell } of this.dropped)
      this.drawBlocks(pen, state.tray[slot], cellAt(cell), first);
    state.tray.forEach((piece, slot) => this.hasPiece(slot) && this.drawInTray(pen, piece, slot));

    const cleared = (held && corner !== undefined && state.landings[held.slot][corner]) || [];
    // Dark and light take turns, so that the pulse shows on blocks of any colour.
    const pulse = isOn("reduced_effects") ? -0.7 : Math.sin(now / 130);
    pen.fillStyle =
      pulse > 0 ? `rgb(255 255 255 / ${0.6 * pulse})` : `rgb(0 0 0 / ${-0.6 * pulse})`;
    for (const cell of cleared) pen.fillRect(cell % 8, cell >> 3, 1, 1);
    if (held) this.drawHeld(pen, held, corner, second);
    const lesson = held?.isLifted || this.dropped.length ? null : state.tutorial_move;
    if (lesson)
      this.drawLesson(pen, lesson, isOn("reduced_effects") ? 0.45 : (now % LESSON) / LESSON);
    return (cleared.length > 0 || lesson !== null) && !isOn("reduced_effects");
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Blocks} piece
   * @param {number} slot
   */
  drawInTray(pen, piece, slot) {
    const [[x, y], scale] = [this.middleOf(slot), Math.min(0.55, 2.4 / Math.max(...piece.extent))];
    const corner = [x, y].map((at, axis) => at - (scale * piece.extent[axis]) / 2);
    const fits = Object.keys(this.state.landings[slot]).length > 0;
    pen.globalAlpha = this.held?.slot === slot && this.held.isLifted ? 0.25 : 1;
    this.drawBlocks(pen, piece, corner, fits ? css(this.state.world.colors[1]) : "#666b80", scale);
    pen.globalAlpha = 1;
    if (!fits) strokeTwice(pen, `M${x - 0.3} ${y - 0.3}l.6 .6m0-.6l-.6 .6`, "#fff");
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Held} held
   * @param {number | undefined} landing
   * @param {string} color
   */
  drawHeld(pen, { slot, corner, isLifted }, landing, color) {
    const piece = this.state.tray[slot];
    /** @type {(from: number[], shape: string) => string} */
    const marks = ([left, top], shape) =>
      piece.cells.map((cell) => `M${left + (cell % 8)} ${top + (cell >> 3)}${shape}`).join("");
    if (landing !== undefined)
      strokeTwice(pen, marks(cellAt(landing), "m.1 .1h.8v.8h-.8z"), "#fff");
    pen.globalAlpha = isLifted ? 0.95 : 0.6;
    this.drawBlocks(pen, piece, corner, color);
    pen.globalAlpha = 1;
    if (!isLifted && landing === undefined)
      strokeTwice(pen, marks(corner, "m.35 .35l.3 .3m0-.3l-.3 .3"), "#fff");
  }

  /**
   * A hand that takes the piece from the tray and drags it to its place.
   * @param {CanvasRenderingContext2D} pen
   * @param {PieceMove} move
   * @param {number} phase from 0 to 1
   */
  drawLesson(pen, { slot, cell }, phase) {
    const [piece, share] = [this.state.tray[slot], Math.max(0, Math.min(1, (phase - 0.15) / 0.55))];
    const [eased, from] = [share * share * (3 - 2 * share), this.middleOf(slot)];
    const grip = [piece.extent[0] / 2, piece.extent[1] + LIFT];
    const tip = cellAt(cell).map((at, axis) => from[axis] + (at + grip[axis] - from[axis]) * eased);
    const corner = tip.map((at, axis) => at - grip[axis]);
    pen.save();
    pen.globalAlpha = 0.8 * Math.min(1, 8 * share, 8 * (1 - phase));
    this.drawBlocks(pen, piece, corner, css(this.state.world.colors[1]));
    pen.globalAlpha = Math.min(1, 10 * phase, 8 * (1 - phase));
    pen.translate(tip[0], tip[1]);
    Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: 0.06 });
    pen.fill(new Path2D(HAND));
    pen.stroke(new Path2D(HAND));
    pen.restore();
  }
}
