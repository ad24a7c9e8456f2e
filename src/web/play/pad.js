// From keys and fingers to the action of a step.

export const DIRECTIONS = ["up", "right", "down", "left"];
/** A key that is down for less than this many milliseconds is one step, however the steps fall. */
const HOLD = 190;
/** A finger that moves less than this many pixels taps. */
const SWIPE = 18;

/** The presses since the last step, so that none is lost, and what is held down. */
export class Pad {
  constructor() {
    /** @type {string[]} */
    this.presses = [];
    /** With the time at which each went down. @type {Map<string, number>} */
    this.held = new Map();
  }

  /** @param {string} name */
  hold(name) {
    if (!this.held.has(name)) this.held.set(name, performance.now());
  }

  /** @type {(...names: string[]) => string | undefined} */
  take = (...names) => {
    const index = this.presses.findIndex((press) => names.includes(press));
    return index < 0 ? undefined : this.presses.splice(index, 1)[0];
  };

  /**
   * @param {string} game
   * @returns {number} the action of the step that is due
   */
  action(game) {
    const moves = [...DIRECTIONS, "fire"];
    if (game === "Castle")
      return [...moves, undefined].indexOf(
        this.take(...moves) ??
          [...this.held].findLast(
            ([name, since]) => moves.includes(name) && performance.now() - since > HOLD,
          )?.[0],
      );
    const gear = [undefined, "up", "down", "teleport"].indexOf(this.take("up", "down", "teleport"));
    return (
      Number(Boolean(this.take("fire"))) +
      2 * Number(Boolean(this.take("inviso")) || this.held.has("inviso")) +
      4 * gear
    );
  }
}

/**
 * A tap fires and a swipe presses a direction. If the game `steers`, the direction stays held and
 * follows the finger until that lifts.
 * @param {HTMLElement} place
 * @param {boolean} steers
 * @param {{pad: Pad, press: (name: string) => unknown}} game
 */
export function followFinger(place, steers, game) {
  place.onpointerdown = (down) => {
    let [anchor, way] = [down, ""];
    place.setPointerCapture(down.pointerId);
    place.onpointermove = (move) => {
      const [x, y] = [move.clientX - anchor.clientX, move.clientY - anchor.clientY];
      if (Math.hypot(x, y) < SWIPE || (way && !steers)) return;
      const next = Math.abs(x) > Math.abs(y) ? (x > 0 ? "right" : "left") : y > 0 ? "down" : "up";
      anchor = move;
      if (next === way) return;
      game.pad.held.delete(way);
      game.pad.hold((way = next));
      game.press(way);
    };
    place.onpointerup = place.onpointercancel = ({ type }) => {
      place.onpointermove = place.onpointerup = place.onpointercancel = null;
      game.pad.held.delete(way);
      if (!way && type === "pointerup") game.press("fire");
    };
  };
}
