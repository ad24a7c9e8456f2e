// The dialog that explains a game.

import { h } from "../dom.js";
import { translate } from "./api.js";
import { ask } from "./dialogs.js";

/** @typedef {{rules: string, tips: string[][]}} Help */

/**
 * @param {string} game
 * @param {Help} help
 * @param {{gestures: string, keys: string}} controls a phone is shown only the gestures
 * @param {HTMLElement} [legend]
 * @returns {Promise<unknown>}
 */
export function showHelp(game, { rules, tips }, { gestures, keys }, legend) {
  const controls = [
    translate("controls"),
    matchMedia("(pointer: coarse)").matches ? gestures : keys,
  ];
  const parts = [controls, ...tips].flatMap(([title, text]) => [h("h3", {}, title), text]);
  return ask(game, [rules, legend, ...parts], [translate("close")], "help");
}
