// The list of episodes, with its filters.

import { h } from "../dom.js";
import { badge } from "../playback.js";
import {
  address,
  chips,
  command,
  compact,
  counted,
  date,
  empty,
  filters,
  heading,
  link,
  number,
  runLink,
  runName,
} from "./parts.js";
import { pagedTable } from "./table.js";

/** @typedef {import("./api.js").Episode} Episode */

/** @type {[string, string][]} */
const ORDERS = [
  ["", "Latest"],
  ["time asc", "Earliest"],
  ["score desc", "Highest score"],
  ["score asc", "Lowest score"],
  ["excess desc", "Furthest over par"],
  ["excess asc", "Fewest steps over par"],
];

/**
 * @param {import("./api.js").Query} query
 * @param {Node} ifEmpty
 * @param {string} [beside] the id of an episode that a click compares with
 * @param {string} [step] where that comparison opens
 * @returns {Promise<{list: Node, total: number, first?: Episode}>}
 */
export async function episodeTable(query, ifEmpty, beside, step) {
  /** @type {import("./table.js").Column<Episode>[]} */
  const columns = [
    [
      "Episode",
      ({ id }) => link(`#${id}`, "watch", beside ? { id: beside, vs: id, step } : { id }),
      "opens rank",
    ],
    ["Level", (row) => row.level, "name lead"],
    ["Status", (row) => badge(row.status), "bare"],
    ["Game", (row) => row.env, "bare"],
    ["Split", (row) => row.split],
    ["Player", (row) => row.player, "name"],
    ["Run", (row) => [runLink(row), ...chips(row.tags)], "name"],
    ["Steps", (row) => number(row.steps), "number"],
    ["Over par", (row) => number(row.excess), "number"],
    ["Score", (row) => number(row.score), "number"],
    ["Return", (row) => number(row.return, 2), "number"],
    ["Trained", (row) => compact(row.training_step), "number"],
    ["Time", (row) => date(row.time), "dim bare"],
  ];
  /** @type {{episodes: Episode[], total: number}[]} */
  const pages = [];
  /** @type {(page: (typeof pages)[number]) => Episode[]} */
  const rowsOf = (page) => {
    pages.push(page);
    return page.episodes;
  };
  const list = await pagedTable(["episodes", query], rowsOf, columns, ifEmpty);
  return { list, total: pages[0].total, first: pages[0].episodes[0] };
}

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function episodesPage({ query, summary }) {
  const { by, beside, step, ...wanted } = query;
  const [sort, order] = (by ?? "").split(" ");
  const ifEmpty = summary.episodes
    ? empty("No episode matches these filters.")
    : empty(
        h("h2", {}, "No episodes yet"),
        "Drop a replay file on this page, or run",
        command("eval lava --agent solver"),
      );
  const search = { ...wanted, sort, order };
  const { list, total, first } = await episodeTable(search, ifEmpty, beside, step);
  const known = [...summary.runs_with_ids];
  // The summary has only so many runs, and an id alone means nothing to a reader.
  if (first?.run_id && first.run_id === wanted.run && !known.some(({ id }) => id === wanted.run))
    known.push({ id: first.run_id, name: first.run ?? first.run_id });
  /** @type {[string, string][]} */
  const runs = known.map((run) => [run.id, runName(run, known)]);
  const controls = filters("episodes", query, [
    ["game", "Game", summary.games],
    ["run", "Run", runs],
    ["player", "Player", summary.players],
    ["level", "Level"],
    ["status", "Status", ["won", "lost", "truncated", "unfinished"]],
    ["tag", "Tag", summary.tags],
    ["by", "Order", wanted.upload ? ORDERS.slice(0, 2) : ORDERS],
  ]);
  /** @type {(key: string, text: string) => HTMLElement} */
  const removable = (key, text) =>
    h("a", { className: "chip", href: address("episodes", { ...query, [key]: "" }) }, `${text} ×`);
  const count =
    !Object.keys(wanted).length && sort !== "excess"
      ? `${counted(total, "episode")}, each played again here`
      : `${number(total)} of ${counted(summary.episodes, "episode")} ${total === 1 ? "matches" : "match"}`;
  return [
    heading(
      "Episodes",
      wanted.upload ? removable("upload", `upload ${wanted.upload}`) : null,
      wanted.entry ? removable("entry", "of one leaderboard entry") : null,
      beside ? removable("beside", `pick one to show beside #${beside}`) : null,
      h("span", { className: "dim" }, count),
    ),
    controls,
    list,
  ];
}
