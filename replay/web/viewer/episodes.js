// The list of episodes, with its filters.

import { h } from "../dom.js";
import { badge } from "../film.js";
import {
  address,
  chips,
  command,
  compact,
  date,
  empty,
  filters,
  heading,
  link,
  number,
  pagedTable,
} from "./parts.js";

/** @typedef {import("./api.js").Episode} Episode */

/** @type {[string, string][]} */
const ORDERS = [
  ["", "Latest"],
  ["time asc", "Earliest"],
  ["score desc", "Highest score"],
  ["score asc", "Lowest score"],
  ["excess desc", "Furthest over par"],
  ["excess asc", "Nearest to par"],
];

/**
 * @param {import("./api.js").Query} query
 * @param {Node} ifEmpty
 * @param {string} [beside] the id of an episode that a click compares with
 * @returns {Promise<Node>}
 */
export function episodeTable(query, ifEmpty, beside) {
  /** @type {import("./parts.js").Column<Episode>[]} */
  const columns = [
    [
      "Episode",
      ({ id }) => link(`#${id}`, "watch", beside ? { id: beside, vs: id } : { id }),
      "opens",
    ],
    ["Game", (row) => row.env, "wide"],
    ["Level", (row) => row.level, "name"],
    ["Player", (row) => row.player, "name wide"],
    [
      "Run",
      (row) => [row.run && link(row.run, "run", { name: row.run }), ...chips(row.tags)],
      "name wide",
    ],
    ["Outcome", (row) => badge(row.status)],
    ["Steps", (row) => number(row.steps), "number"],
    ["Over par", (row) => number(row.excess), "number wide"],
    [
      "Score",
      (row) => (row.score === null ? number(row.return, 2) : number(row.score)),
      "number wide",
    ],
    ["Trained", (row) => compact(row.training_step), "number wide"],
    ["Time", (row) => date(row.time), "wide dim"],
  ];
  return pagedTable(["episodes", "episodes", query], columns, ifEmpty);
}

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function episodesPage({ query, summary }) {
  const { by, beside, ...wanted } = query;
  const [sort, order] = (by ?? "").split(" ");
  const ifEmpty = summary.episodes
    ? empty("No episode matches these filters.")
    : empty(
        h("h2", {}, "No episodes yet"),
        "Drop a replay file on this page, or run",
        command("eval lava --agent solver"),
      );
  const controls = filters("episodes", query, [
    ["game", "Game", summary.games],
    ["run", "Run", summary.runs],
    ["player", "Player", summary.players],
    ["level", "Level"],
    ["outcome", "Outcome", ["won", "lost", "truncated", "unfinished"]],
    ["tag", "Tag", summary.tags],
    ["by", "Order", wanted.upload ? ORDERS.slice(0, 2) : ORDERS],
  ]);
  /** @type {(key: string, text: string) => HTMLElement} */
  const removable = (key, text) =>
    h("a", { className: "chip", href: address("episodes", { ...query, [key]: "" }) }, `${text} ×`);
  return [
    heading(
      "Episodes",
      wanted.upload ? removable("upload", `upload ${wanted.upload}`) : null,
      beside ? removable("beside", `pick one to show beside #${beside}`) : null,
      h("span", { className: "dim" }, `${number(summary.episodes)} stored, each played again here`),
    ),
    controls,
    await episodeTable({ ...wanted, sort, order }, ifEmpty, beside),
  ];
}
