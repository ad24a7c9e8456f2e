// The offer of a revive, and the end of a game. They stand beside the board, which stays in view.

import { h } from "../../dom.js";
import { localNumber, translate } from "../api.js";
import { gauge } from "../bars.js";

/** @typedef {import("./board.js").State} State */

/** A panel comes up under the finger that has just moved, so it takes no answer for this long. */
const GUARD = 700;

/**
 * @param {import("../../dom.js").Child[]} content
 * @param {[text: string, key: string, act: () => unknown][]} answers
 * @returns {HTMLElement}
 */
function panel(content, answers) {
  const buttons = answers.map(([text, key, onclick], i) =>
    h(
      "button",
      { className: i ? "" : "primary", disabled: true, onclick, "data-key": key.toLowerCase() },
      text,
      h("kbd", { className: "keys", "aria-hidden": "true" }, key),
    ),
  );
  setTimeout(() => buttons.forEach((button) => (button.disabled = false)), GUARD);
  const actions = h("div", { className: "bar" }, buttons);
  return h("section", { className: "panel", role: "alert" }, content, actions);
}

/**
 * Enter has just placed a piece, so it is the key of neither answer.
 * @param {State} state
 * @param {(accept: boolean) => unknown} answer
 * @returns {HTMLElement}
 */
export function offerPanel({ offer, revives, combo }, answer) {
  const [key, refusal] = offer === "combo" ? ["save", "drop_combo"] : ["revive", "end_game"];
  const question = h("p", {}, translate(key, { revives, combo }));
  return panel(
    [h("h2", {}, translate(`${key}_title`)), question],
    [
      [translate("spend"), translate("yes_key"), () => answer(true)],
      [translate(refusal), "n", () => answer(false)],
    ],
  );
}

/**
 * @param {State} state
 * @param {() => unknown} again
 * @param {() => unknown} compare
 * @returns {HTMLElement}
 */
export function gameOverPanel(state, again, compare) {
  const { statistics, score, best, clears, world, is_record: isRecord } = state;
  const record =
    best > score
      ? gauge(translate("to_record", { points: best - score }), score / best)
      : gauge(translate("record"), 1);
  const totals = translate("statistics", { ...statistics, combo: statistics.best_combo, clears });
  return panel(
    [
      h("h2", {}, `${translate("over")}: ${localNumber(score)}`),
      isRecord && h("p", { className: "cheer" }, `★ ${translate("new_record")} ★`),
      h("p", { className: "dim" }, totals),
      state.sets_records && !isRecord && record,
      gauge(translate("to_world", { lines: world.to_next }), world.share),
      gauge(translate("to_level", { points: state.to_level }), state.level_share),
    ],
    [
      [translate("new_title"), "Enter", again],
      [translate("beside"), "v", compare],
    ],
  );
}
