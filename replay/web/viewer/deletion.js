// Deleting episodes, and saying which leaderboard entries go with them.

import { h } from "../dom.js";
import { send } from "./api.js";
import { address, counted, failure, number } from "./parts.js";

/**
 * @typedef {Pick<import("./api.js").Episode, "env" | "player" | "run" | "training_step">} Entrant
 * @typedef {{deleted: number, entries: Entrant[]}} Deleted
 */

/** The most entries that a message names. */
const MAX_NAMED = 8;

/**
 * @param {Entrant[]} entries
 * @returns {string}
 */
function entriesInWords(entries) {
  const names = entries.slice(0, MAX_NAMED).map(({ env, player, run, training_step: step }) => {
    const stage = step === null ? "" : ` at training step ${number(step)}`;
    return `${player}${run ? ` · ${run}` : ""} in ${env}${stage}`;
  });
  if (entries.length > MAX_NAMED) names.push(`and ${number(entries.length - MAX_NAMED)} more`);
  return `the leaderboard ${entries.length > 1 ? "entries" : "entry"} of ${names.join("; ")}`;
}

/**
 * @param {object} target
 * @param {string} target.what in words
 * @param {string} target.route
 * @param {string} target.page where to go afterward
 * @returns {HTMLButtonElement}
 */
export function deleteButton({ what, route, page }) {
  async function remove() {
    /** @type {Deleted} */
    const { entries } = await send(`${route}?dry_run=true`, { method: "DELETE" });
    const warning = entries.length ? `\n\nThis also removes ${entriesInWords(entries)}.` : "";
    if (!confirm(`Delete ${what} for good?${warning}`)) return;
    /** @type {Deleted} */
    const { deleted, entries: gone } = await send(route, { method: "DELETE" });
    const also = gone.length ? `, and ${entriesInWords(gone)}` : "";
    location.replace(address(page));
    const detail = `Deleted ${counted(deleted, "episode")}${also}.`;
    dispatchEvent(new CustomEvent("refresh", { detail }));
  }
  const button = h("button", { className: "danger" }, "Delete");
  button.onclick = () => {
    button.parentElement?.querySelector(".failure")?.remove();
    remove().catch((error) => button.after(failure(error)));
  };
  return button;
}
