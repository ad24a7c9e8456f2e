// The levels that have been played.

import { empty, filters, heading, link, meanColumns, number, pagedTable } from "./parts.js";

/** @typedef {import("./api.js").Means & {env: string, name: string, par: number | null}} Level */

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function levelsPage({ query, summary }) {
  /** @type {import("./parts.js").Column<Level>[]} */
  const columns = [
    ["Level", ({ env, name }) => link(name, "episodes", { game: env, level: name }), "opens name"],
    ["Game", (level) => level.env, "wide"],
    ["Par", (level) => number(level.par), "number wide"],
    ["Episodes", (level) => number(level.episodes), "number"],
    ...meanColumns((/** @type {Level} */ level) => summary.winnable.includes(level.env)),
  ];
  return [
    heading("Levels"),
    filters("levels", query, [
      ["game", "Game", summary.games],
      ["prefix", "Name starts with"],
    ]),
    await pagedTable(["levels", "levels", query], columns, empty("No such level has been played.")),
  ];
}
