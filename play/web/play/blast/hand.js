// Picking a piece up and putting it down, with a pointer or with keys.

import { play } from "../sound.js";
import { STEPS } from "../surface.js";
import { LIFT } from "./board.js";

/** @typedef {import("./board.js").Board} Board */
/** @typedef {(move: import("./board.js").PieceMove) => unknown} Place */

/** A pointer that has moved less than this many cells has only tapped. */
const TAP = 0.6;

/**
 * Plays the held piece if it fits. Otherwise a dragged piece returns to the tray.
 * @param {Board} board
 * @param {Place} place
 */
function drop(board, place) {
  const [{ held }, cell] = [board, board.landing()];
  if (held?.isLifted || cell !== undefined) board.hold(undefined);
  if (held && cell !== undefined) place({ slot: held.slot, cell });
  else if (held && !held.isOverTray) play(["square", 0.1, -26]);
}

/**
 * Only the pointer that has picked a piece up can move or drop it.
 * @param {Board} board
 * @param {() => boolean} mayPick
 * @param {Place} place
 */
export function followPointer(board, mayPick, place) {
  const { canvas } = board.surface;
  /** @type {{id: number, slot: number, start: number[], hasMoved: boolean} | undefined} */
  let drag;
  /** @type {(event: PointerEvent) => boolean} whether the event belongs to the drag */
  const follow = (event) => {
    if (event.pointerId !== drag?.id) return false;
    const [[x, y], { slot, start }] = [board.place(event), drag];
    const [width, height] = board.state.tray[slot].extent;
    drag.hasMoved ||= Math.hypot(x - start[0], y - start[1]) > TAP;
    const top = event.pointerType === "touch" ? y - height - LIFT : y - height / 2;
    const isOverTray = board.isInTray([x, y]) || !drag.hasMoved;
    board.hold({ slot, corner: [x - width / 2, top], isLifted: true, isOverTray });
    return true;
  };
  canvas.onpointerdown = (event) => {
    const start = board.place(event);
    const slot = board.slotAt(start);
    if (drag || event.button || !board.isInTray(start) || !board.hasPiece(slot) || !mayPick())
      return;
    drag = { id: event.pointerId, slot, start, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
    play(["sine", 0.08, 0]);
    follow(event);
  };
  // An answer may have taken the piece out of the hand.
  canvas.onpointermove = (event) => board.held?.isLifted && follow(event);
  canvas.onpointerup = (event) => board.held?.isLifted && follow(event) && drop(board, place);
  canvas.onlostpointercapture = ({ pointerId }) => {
    if (pointerId !== drag?.id) return;
    drag = undefined;
    if (board.held?.isLifted) board.hold(undefined);
  };
  canvas.oncontextmenu = (event) => event.preventDefault();
}

/**
 * @param {Board} board
 * @param {string} key in lower case
 * @param {Place} place
 * @returns {boolean} whether the key is one that handles pieces
 */
export function pressKey(board, key, place) {
  const [{ tray, landings }, step] = [board.state, STEPS[key]];
  const digit = board.hasPiece(Number(key) - 1) ? Number(key) - 1 : undefined;
  if (step || digit !== undefined) {
    const fitting = landings.findIndex(
      (all, slot) => board.hasPiece(slot) && Object.keys(all).length,
    );
    const slot = digit ?? board.held?.slot ?? fitting;
    if (slot < 0) return true;
    const corner = (board.held?.corner ?? [3, 3]).map((at, axis) =>
      Math.max(0, Math.min(8 - tray[slot].extent[axis], Math.round(at) + (step?.[axis] ?? 0))),
    );
    board.hold({ slot, corner, isLifted: false });
  } else if (key === "enter" || key === " ") drop(board, place);
  else if (key === "escape") board.hold(undefined);
  else return false;
  return true;
}
