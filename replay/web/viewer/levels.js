// The levels that have been played.

import { empty, filters, heading, link, number } from "./parts.js";
import { MEANS, pagedTable } from "./table.js";

/** @typedef {import("./api.js").Means & {env: string, name: string, par: number | null}} Level */

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function levelsPage({ query, summary }) {
  /** @type {import("./table.js").Column<Level>[]} */
  const columns = [
    [
      "Level",
      ({ env, name }) => link(name, "episodes", { game: env, level: name }),
      "opens name lead",
    ],
    ["Game", (level) => level.env, "bare"],
    ["Par", (level) => number(level.par), "number"],
    ["Episodes", (level) => number(level.episodes), "number"],
    ...Object.values(MEANS),
  ];
  const ifEmpty = empty("No such level has been played.");
  return [
    heading("Levels"),
    filters("levels", query, [
      ["game", "Game", summary.games],
      ["prefix", "Name starts with"],
    ]),
    await pagedTable(["levels", query], (page) => page.levels, columns, ifEmpty),
  ];
}
