// Touch controls: swipes, taps and buttons, which all stand in for keys.

import { h } from "../dom.js";
import { translate } from "./api.js";

/** @typedef {{label: string, keys: string[], trigger: "press" | "repeat" | "hold"}} Control */
/** @typedef {(key: string, event: "down" | "up") => unknown} SendKey */

/** @type {Record<string, string | undefined>} */
const ARROWS = { left: "←", up: "↑", down: "↓", right: "→" };
/** A finger that moves less than this many pixels taps. */
const SWIPE = 18;

/**
 * Whether the player walks for as long as an arrow is held.
 * @type {(controls: Control[]) => boolean}
 */
const steers = (controls) =>
  controls.some(({ keys, trigger }) => ARROWS[keys[0]] && trigger === "repeat");

/** @type {(controls: Control[]) => boolean} */
const swipes = (controls) =>
  Object.keys(ARROWS).every((arrow) => controls.some(({ keys }) => keys.includes(arrow)));

/** @type {(controls: Control[]) => Control[]} */
const withButtons = (controls) =>
  controls.filter(({ keys: [key] }) => steers(controls) || !(ARROWS[key] && swipes(controls)));

/**
 * Makes a tap press space, and a swipe press an arrow. In a game that steers, the arrow stays down
 * and follows the finger until that lifts. Further fingers do nothing.
 * @param {HTMLElement} element
 * @param {Control[]} controls
 * @param {SendKey} send
 */
export function followFinger(element, controls, send) {
  /** @type {{anchor: PointerEvent, key: string} | undefined} */
  let finger;
  element.onpointerdown = (anchor) => {
    if (finger || anchor.button) return;
    element.setPointerCapture(anchor.pointerId);
    // Where nothing is swiped, a tap need not wait for the finger to lift.
    finger = { anchor, key: swipes(controls) ? "" : "space" };
    if (finger.key) send(finger.key, "down");
  };
  element.onpointermove = (move) => {
    if (move.pointerId !== finger?.anchor.pointerId) return;
    const { anchor, key } = finger;
    const [x, y] = [move.clientX - anchor.clientX, move.clientY - anchor.clientY];
    if (Math.hypot(x, y) < SWIPE || (key && !steers(controls))) return;
    const next = Math.abs(x) > Math.abs(y) ? (x > 0 ? "right" : "left") : y > 0 ? "down" : "up";
    finger = { anchor: move, key: next };
    if (next === key) return;
    if (key) send(key, "up");
    send(next, "down");
  };
  element.onpointerup = element.onpointercancel = ({ type, pointerId }) => {
    if (pointerId !== finger?.anchor.pointerId) return;
    if (!finger.key && type === "pointerup") send("space", "down");
    send(finger.key || "space", "up");
    finger = undefined;
  };
}

/**
 * Buttons for all controls but the arrows that a swipe presses.
 * @param {Control[]} controls
 * @param {SendKey} send
 * @returns {HTMLElement | false}
 */
export function touchButtons(controls, send) {
  const buttons = withButtons(controls).map(({ label, keys: [key] }) => {
    const button = h("button", { "data-key": key }, (swipes(controls) && ARROWS[key]) || label);
    button.onpointerdown = () => send(key, "down");
    button.onpointerup = button.onpointerleave = button.onpointercancel = () => send(key, "up");
    button.oncontextmenu = button.onmousedown = (event) => event.preventDefault();
    return button;
  });
  const className = steers(controls) ? "bar pad steering" : "bar pad";
  return buttons.length > 0 && h("div", { className }, buttons);
}

/**
 * @param {Control[]} controls
 * @returns {string}
 */
export function describeGestures(controls) {
  const tapped = controls.find(({ keys }) => keys.includes("space"));
  const sentences = [
    swipes(controls) && translate(steers(controls) ? "swipe_steer" : "swipe_move"),
    tapped && translate("tap", { action: tapped.label }),
    withButtons(controls).length > 0 && translate("pad_help"),
  ];
  return sentences.filter(Boolean).join(" ");
}
