// The list of runs, and one run with its learning curves.

import { h } from "../dom.js";
import { get } from "./api.js";
import { chart } from "./chart.js";
import { episodeTable } from "./episodes.js";
import {
  address,
  command,
  compact,
  date,
  deleteButton,
  empty,
  filters,
  heading,
  link,
  meanColumns,
  number,
  optionChips,
  pagedTable,
} from "./parts.js";

/** @typedef {import("./api.js").Means} Means */
/** @typedef {Means & {name: string, games: string[], players: string[], time: string}} Run */
/** @typedef {import("./api.js").Setup & {points: (Means & {min_step: number, max_step: number})[]}} Curve */

/** @type {[keyof Means, string][]} */
const METRICS = [
  ["win_rate", "Win rate"],
  ["mean_score", "Score"],
  ["mean_return", "Return"],
  ["mean_length", "Length"],
  ["mean_excess", "Over par"],
];

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function runsPage({ query, summary }) {
  /** @type {import("./parts.js").Column<Run>[]} */
  const columns = [
    ["Run", ({ name }) => link(name, "run", { name }), "opens name"],
    ["Game", (run) => run.games.join(", "), "wide"],
    ["Player", (run) => run.players.join(", "), "name wide"],
    ["Episodes", (run) => number(run.episodes), "number"],
    ...meanColumns((/** @type {Run} */ run) =>
      run.games.some((game) => summary.winnable.includes(game)),
    ),
    ["Latest", (run) => date(run.time), "wide dim"],
  ];
  const ifEmpty = empty(
    h("h2", {}, "No runs here"),
    "A run appears while it trains:",
    command("train lava --out runs/first"),
  );
  return [
    heading("Runs"),
    filters("runs", query, [
      ["game", "Game", summary.games],
      ["prefix", "Name starts with"],
    ]),
    await pagedTable(["runs", "runs", query], columns, ifEmpty),
  ];
}

/**
 * @param {Curve} curve
 * @param {import("./parts.js").Context} context
 * @returns {HTMLElement}
 */
function curveCard(curve, { query, summary }) {
  const has = (/** @type {keyof Means} */ key) =>
    (key !== "win_rate" || summary.winnable.includes(curve.env)) &&
    curve.points.some((point) => point[key] !== null);
  const metrics = METRICS.filter(([key]) => has(key));
  const [metric, name] = metrics.find(([key]) => key === query.metric) ?? metrics[0];
  const tabs = metrics.map(([key, title]) =>
    h(
      "a",
      { href: address("run", { ...query, metric: key }), "aria-current": String(key === metric) },
      title,
    ),
  );
  const points = curve.points.flatMap(
    ({ min_step: from, max_step: to, episodes: weight, [metric]: value }) =>
      value === null ? [] : [{ from, to, value, weight }],
  );
  const format =
    metric === "win_rate"
      ? (/** @type {number} */ share) => `${Math.round(100 * share)}%`
      : compact;
  const drawn = chart(
    points,
    format,
    ({ from, to }) => address("run", { ...query, min_step: from, max_step: to }),
    Number(query.min_step),
  );
  const title = h(
    "p",
    {},
    h("b", {}, `${curve.env} by ${curve.player} `),
    optionChips(curve.options),
  );
  if (points.length === 1) {
    const [{ from, value, weight }] = points;
    const result = `${name}: ${format(value)} over ${number(weight)} episodes, at training step ${compact(from)}`;
    return h("section", { className: "card padded" }, title, result);
  }
  return h(
    "section",
    { className: "card padded" },
    title,
    h("nav", { className: "tabs" }, tabs),
    drawn,
  );
}

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function runPage(context) {
  const { name = "", min_step, max_step } = context.query;
  const route = `runs/${encodeURIComponent(name)}`;
  /** @type {Run & {curves: Curve[]}} */
  const run = await get(route);
  const about = h(
    "span",
    { className: "dim" },
    `${number(run.episodes)} episodes, ${compact(run.steps)} steps`,
  );
  const all = h(
    "a",
    { className: "button", href: address("episodes", { run: name }) },
    "Filter its episodes",
  );
  const which = min_step
    ? `Episodes from training step ${number(Number(min_step))} to ${number(Number(max_step))}`
    : `Latest episodes${run.curves.length ? "; a click on a curve shows those of that point" : ""}`;
  return [
    heading(
      name,
      about,
      h("div", { className: "actions" }, all, deleteButton(`the run ${name}`, route, "runs")),
    ),
    ...run.curves.map((curve) => curveCard(curve, context)),
    h("h2", {}, which),
    await episodeTable({ run: name, min_step, max_step }, empty("No episode is from there.")),
  ];
}
