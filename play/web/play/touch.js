// Touch controls: swipes, taps and buttons, which all stand in for keys.

import { h } from "../dom.js";

/** @typedef {{label: string, keys: string[], trigger: "press" | "repeat" | "hold"}} Control */
/** @typedef {(key: string, event: "down" | "up") => unknown} SendKey */

/** @type {Record<string, string | undefined>} */
const ARROWS = { left: "←", up: "↑", down: "↓", right: "→" };
/** A finger that moves less than this many pixels taps. */
const SWIPE = 18;

/**
 * Whether the player walks for as long as an arrow is held.
 * @param {Control[]} controls
 * @returns {boolean}
 */
const steers = (controls) =>
  controls.some(({ keys, trigger }) => ARROWS[keys[0]] && trigger === "repeat");

/**
 * Makes a tap press space, and a swipe press an arrow. In a game that steers, the arrow stays down
 * and follows the finger until that lifts.
 * @param {HTMLElement} element
 * @param {Control[]} controls
 * @param {SendKey} send
 */
export function followFinger(element, controls, send) {
  element.onpointerdown = (down) => {
    let [anchor, arrow] = [down, ""];
    element.setPointerCapture(down.pointerId);
    element.onpointermove = (move) => {
      const [x, y] = [move.clientX - anchor.clientX, move.clientY - anchor.clientY];
      if (Math.hypot(x, y) < SWIPE || (arrow && !steers(controls))) return;
      const next = Math.abs(x) > Math.abs(y) ? (x > 0 ? "right" : "left") : y > 0 ? "down" : "up";
      anchor = move;
      if (next === arrow) return;
      if (arrow) send(arrow, "up");
      send((arrow = next), "down");
    };
    element.onpointerup = element.onpointercancel = ({ type }) => {
      element.onpointermove = element.onpointerup = element.onpointercancel = null;
      if (!arrow && type === "pointerup") send("space", "down");
      send(arrow || "space", "up");
    };
  };
}

/**
 * Buttons for the controls that no gesture reaches, or for all of them in a game that steers.
 * @param {Control[]} controls
 * @param {SendKey} send
 * @returns {HTMLElement | false}
 */
export function touchButtons(controls, send) {
  const needed = controls.filter(
    ({ keys: [key] }) => steers(controls) || !(ARROWS[key] || key === "space"),
  );
  const buttons = needed.map(({ label, keys: [key] }) => {
    const button = h("button", {}, ARROWS[key] ?? label);
    button.dataset.key = key;
    button.onpointerdown = () => send(key, "down");
    button.onpointerup = button.onpointerleave = () => send(key, "up");
    return button;
  });
  const className = steers(controls) ? "bar pad steering" : "bar pad";
  return buttons.length > 0 && h("div", { className }, buttons);
}
