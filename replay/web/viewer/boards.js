// The leaderboards.

import { h } from "../dom.js";
import { badge } from "../film.js";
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
  meanColumns,
  number,
  optionChips,
  table,
} from "./parts.js";

/**
 * @typedef {import("./api.js").Means & {rank: number, player: string, run: string | null,
 *   tags: string[], training_step: number | null, upload: number, time: string}} Entry
 * @typedef {{env: string, options: Record<string, string>, class: string, episodes: number,
 *   entries: Entry[]}} Board
 */

const PROOF =
  "Every move here was played again by this service. Who or what chose the moves, its class and its training steps are the uploader's word.";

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
      /** @type {import("./parts.js").Column<import("./api.js").Episode>[]} */
      const columns = [
        ["#", (row) => episodes.indexOf(row) + 1, "rank"],
        ["Player", ({ id, player }) => link(player, "watch", { id }), "opens name"],
        ["Outcome", (row) => badge(row.status)],
        ["Score", (row) => number(row.score), "number"],
        ["Steps", (row) => number(row.steps), "number"],
      ];
      const title = h("h2", { className: "padded" }, `${env} · the challenge of ${date}`);
      return h("section", { className: "card scroll" }, title, table(columns, episodes));
    });
}

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function boardsPage({ query, summary }) {
  /** @type {{leaderboards: Board[]}} */
  const { leaderboards } = await get("leaderboards", query);
  const cards = leaderboards.map((board) => {
    /** @type {import("./parts.js").Column<Entry>[]} */
    const columns = [
      ["#", (entry) => entry.rank, "rank"],
      [
        "Player",
        ({ player, run, upload, tags }) => [
          link(run ? `${player} · ${run}` : player, "episodes", {
            upload,
            player,
            run,
            game: board.env,
          }),
          ...chips(tags),
        ],
        "opens name",
      ],
      ["Trained", (entry) => compact(entry.training_step), "number"],
      ...meanColumns(() => summary.winnable.includes(board.env)),
      ["Uploaded", (entry) => date(entry.time), "wide dim"],
    ];
    const title = h(
      "h2",
      {},
      `${board.env} · ${board.class} `,
      h("small", { className: "dim" }, `${number(board.episodes)} test episodes`),
    );
    return h(
      "section",
      { className: "card scroll" },
      h("div", { className: "padded" }, title, optionChips(board.options)),
      table(columns, board.entries),
    );
  });
  cards.unshift(...(await dailyCards(query.game)));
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
