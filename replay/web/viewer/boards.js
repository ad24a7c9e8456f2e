// The leaderboards.

import { h } from "../dom.js";
import { badge } from "../playback.js";
import { get } from "./api.js";
import {
  chips,
  command,
  compact,
  date,
  empty,
  filters,
  heading,
  link,
  number,
  optionChips,
  runName,
} from "./parts.js";
import { MEANS, table } from "./table.js";

/**
 * @typedef {import("./api.js").Means & {rank: number, env: string, player: string,
 *   run: string | null, run_id: string | null, tags: string[], training_step: number | null,
 *   options: Record<string, string>, upload: number, time: string,
 *   filter: import("./api.js").Query}} Entry
 * @typedef {{env: string, options: Record<string, string>, class: string, episodes: number,
 *   ranked_by: string[], deciding: string, entries: Entry[]}} Board
 */

const PROOF =
  "Every move here was played again by this service. Who or what chose the moves, its class and its training steps are the uploader's word.";

const DAILY_ORDER =
  "Each player's best try, ranked by a win, then score or return, then fewest steps.";
/** @type {Record<string, string>} */
const CRITERIA = {
  win_rate: "most wins",
  mean_score: "highest mean score",
  mean_return: "highest mean return",
  mean_excess: "fewest steps over par",
};

/** @type {(table: HTMLElement, ...about: (HTMLElement | HTMLElement[])[]) => HTMLElement} */
const card = (table, ...about) =>
  h("section", { className: "card scroll" }, h("div", { className: "padded" }, ...about), table);

/**
 * @param {Board} board
 * @returns {HTMLElement}
 */
function boardCard(board) {
  const runs = board.entries.map(({ run, run_id }) => ({ id: run_id ?? "", name: run ?? "" }));
  /** @type {(entry: Entry) => string} */
  const nameOf = ({ player, run, run_id }) =>
    run ? `${player} · ${runName({ id: run_id ?? "", name: run }, runs)}` : player;
  /**
   * The options in which an entry differs from others of the same name.
   * @type {(entry: Entry) => HTMLElement[]}
   */
  const ownOptions = (entry) => {
    const namesakes = board.entries.filter((other) => nameOf(other) === nameOf(entry));
    const own = Object.entries(entry.options).filter(([key, value]) =>
      namesakes.some((other) => other.options[key] !== value),
    );
    return optionChips(Object.fromEntries(own));
  };
  /** @type {(field: string) => import("./table.js").Column<Entry>} */
  const criterion = (field) => {
    const [title, cell] = MEANS[field];
    return [title, cell, field === board.deciding ? "number deciding" : "number"];
  };
  /** @type {import("./table.js").Column<Entry>[]} */
  const columns = [
    ["#", (entry) => entry.rank, "rank"],
    [
      "Player",
      (entry) => [
        link(nameOf(entry), "episodes", entry.filter),
        ...chips(entry.tags),
        ...ownOptions(entry),
      ],
      "opens name lead",
    ],
    ...board.ranked_by.map(criterion),
    ["Trained", (entry) => compact(entry.training_step), "number"],
    ["Uploaded", (entry) => date(entry.time), "dim"],
  ];
  const size = h("small", { className: "dim" }, `${number(board.episodes)} test episodes`);
  const title = h("h2", {}, `${board.env} · ${board.class.replace("_", " ")} `, size);
  const order = `Ranked by ${board.ranked_by.map((field) => CRITERIA[field]).join(", then ")}.`;
  const note = h("p", { className: "dim" }, order);
  return card(table(columns, board.entries), title, optionChips(board.options), note);
}

/**
 * @param {string | undefined} game
 * @returns {Promise<HTMLElement[]>}
 */
async function dailyCards(game) {
  /** @type {{date: string, boards: {env: string, episodes: import("./api.js").Episode[]}[]}} */
  const { date, boards } = await get("daily");
  return boards
    .filter(({ env, episodes }) => episodes.length && env === (game ?? env))
    .map(({ env, episodes }) => {
      /** @type {import("./table.js").Column<import("./api.js").Episode>[]} */
      const columns = [
        ["#", (row) => episodes.indexOf(row) + 1, "rank"],
        ["Player", ({ id, player }) => link(player, "watch", { id }), "opens name lead"],
        ["Status", (row) => badge(row.status), "bare"],
        ["Score", (row) => number(row.score), "number"],
        ["Return", (row) => number(row.return, 2), "number"],
        ["Steps", (row) => number(row.steps), "number"],
      ];
      const title = h("h2", {}, `${env} · the challenge of ${date}`);
      return card(table(columns, episodes), title, h("p", { className: "dim" }, DAILY_ORDER));
    });
}

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function boardsPage({ query, summary }) {
  /** @type {{leaderboards: Board[]}} */
  const { leaderboards } = await get("leaderboards", query);
  const cards = [...(await dailyCards(query.game)), ...leaderboards.map(boardCard)];
  const ifEmpty = empty(
    h("h2", {}, "No entries yet"),
    "An entry is one whole test:",
    command("eval lava --agent solver"),
  );
  return [
    heading("Leaderboards", h("span", { className: "dim" }, PROOF)),
    filters("leaderboards", query, [["game", "Game", summary.games]]),
    ...(cards.length ? cards : [ifEmpty]),
  ];
}
