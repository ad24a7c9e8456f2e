// The learning curves of one run or several, and the episodes of the point that was chosen.

import { h } from "../dom.js";
import { chart, pointSpan, swatch } from "./chart.js";
import { episodeTable } from "./episodes.js";
import { address, compact, counted, empty, number, percent, runName } from "./parts.js";

/** @typedef {import("./api.js").Query} Query */
/** @typedef {import("./api.js").Point} Point */
/** @typedef {import("./api.js").Curve & {owner: string | null}} Curve `owner` names its run */
/**
 * @typedef {object} Metric
 * @property {`mean_${"score" | "return" | "length" | "excess"}` | "win_rate"} field
 * @property {string} title
 * @property {"episodes" | "scored" | "measured"} over the field with the mean's sample size
 */

/** @type {Metric[]} */
const METRICS = [
  { field: "win_rate", title: "Win rate", over: "episodes" },
  { field: "mean_score", title: "Score", over: "scored" },
  { field: "mean_return", title: "Return", over: "episodes" },
  { field: "mean_length", title: "Length", over: "episodes" },
  { field: "mean_excess", title: "Over par", over: "measured" },
];
/** Okabe and Ito's colours for colour-blind readers, lightened for a dark page. */
const COLORS = ["#6cc4ff", "#ffa24d", "#2fd1a4", "#e891c3", "#f0e442", "#f0f3f7", "#7f8cff"];

/**
 * Recordings of the first format do not say whether they are from training.
 * @type {(curve: Curve) => boolean}
 */
const isTest = ({ training, options }) => !training && options.split === "test";

/**
 * A tick label on the axis of win rates, which may end far below 1%.
 * @type {(share: number) => string}
 */
const percentTick = (share) =>
  share.toLocaleString("en", { style: "percent", maximumSignificantDigits: 3 });

/**
 * Merges points that are too close to click. Evaluations are of different checkpoints, and stay apart.
 * @param {Curve} curve
 * @param {number} span the least training steps from one group to the next
 * @returns {Point[][]}
 */
function grouped(curve, span) {
  /** @type {Point[][]} */
  const groups = [];
  for (const point of curve.points) {
    const last = groups.at(-1);
    if (!isTest(curve) && last && point.min_step < last[0].min_step + span) last.push(point);
    else groups.push([point]);
  }
  return groups;
}

/**
 * @param {Point[]} points neighbours on one curve
 * @param {Metric} metric
 * @param {(query: Query) => string} addressWith
 * @param {Query} chosen
 * @returns {import("./chart.js").Dot[]} none, if no episode there has the metric
 */
function dot(points, { field, title, over }, addressWith, chosen) {
  /** @type {(term: (point: Point) => number) => number} */
  const sum = (term) => points.reduce((all, point) => all + term(point), 0);
  const [episodes, count] = [sum((point) => point.episodes), sum((point) => point[over])];
  if (!count) return [];
  const value = sum((point) => (point[field] ?? 0) * point[over]) / count;
  const [{ min_step: from, filter }, to] = [points[0], points[points.length - 1].max_step];
  const figure = field === "win_rate" ? percent(value) : number(value, 2);
  const share = count < episodes ? `${number(count)} of ` : "";
  const steps = `training steps ${number(from)} to ${number(to)}`;
  const start = Number(chosen.min_step);
  return [
    {
      from,
      to,
      value,
      title: `${title} ${figure} over ${share}${counted(episodes, "episode")}, ${steps}`,
      href: addressWith({ ...filter, max_step: to }),
      isChosen: filter.setup === Number(chosen.setup) && from <= start && start <= to,
    },
  ];
}

/**
 * Names a curve by its run, its player, and whatever else distinguishes it.
 * @param {Curve} curve
 * @param {Curve[]} curves
 * @returns {string}
 */
function label({ owner, player, training, options, tags }, curves) {
  const peers = curves.filter(
    (other) => other.training === training && other.options.split === options.split,
  );
  const own = Object.entries(options).filter(([key, value]) =>
    peers.some((other) => other.options[key] !== value),
  );
  const marks = tags.filter((tag) => peers.some((other) => !other.tags.includes(tag)));
  const kind = training ? "training" : options.split && `${options.split} split`;
  const words = [owner, player, kind, ...own.map((pair) => pair.join("=")), ...marks];
  return words.filter(Boolean).join(" · ");
}

/**
 * @param {Curve[]} curves all of one game
 * @param {string} page
 * @param {Query} query
 * @returns {HTMLElement}
 */
function gameCard(curves, page, query) {
  /** @type {(own: Query) => string} */
  const addressWith = (own) => address(page, { ...query, ...own });
  const points = curves.flatMap(({ points }) => points);
  const metrics = METRICS.filter(({ field }) => points.some((point) => point[field] !== null));
  const metric = metrics.find(({ field }) => field === query.metric) ?? metrics[0];
  const tabs = metrics.map(({ field, title }) => {
    const href = addressWith({ metric: field });
    return h("a", { href, "aria-current": String(field === metric.field) }, title);
  });

  const span = pointSpan(Math.max(...points.map((point) => point.max_step)));
  // A player of a run has one colour, and each of its curves another style.
  const players = curves.map(({ run_id, player }) => JSON.stringify([run_id, player]));
  const colors = players.map((own) => COLORS[[...new Set(players)].indexOf(own) % COLORS.length]);
  const lines = curves.map((curve, i) => {
    const name = label(curve, curves);
    const dots = grouped(curve, span).flatMap((own) => dot(own, metric, addressWith, query));
    return {
      name,
      dots: dots.map((own) => ({ ...own, title: `${name}\n${own.title}` })),
      color: colors[i],
      style: colors.slice(0, i).filter((color) => color === colors[i]).length,
      isOutlined: dots.length === 1 || isTest(curve),
    };
  });
  const drawn = lines.filter(({ dots }) => dots.length);
  const format = metric.field === "win_rate" ? percentTick : compact;
  const legend = drawn.map((line) => h("li", {}, swatch(line), line.name));
  return h(
    "section",
    { className: "card padded" },
    h("h2", {}, curves[0].env),
    h("nav", { className: "tabs" }, tabs),
    chart(drawn, format),
    h("ul", { className: "legend" }, legend),
  );
}

/**
 * A chart for each game.
 * @param {(import("./api.js").Run & {curves: import("./api.js").Curve[]})[]} runs
 * @param {string} page
 * @param {Query} query of the page
 * @returns {HTMLElement[]}
 */
function curveCards(runs, page, query) {
  const curves = runs.flatMap((run) => {
    const owner = runs.length > 1 ? runName(run, runs) : null;
    return run.curves.map((curve) => ({ ...curve, owner }));
  });
  const games = [...new Set(curves.map(({ env }) => env))];
  const curvesByGame = games.map((game) => curves.filter(({ env }) => env === game));
  return curvesByGame.map((own) => gameCard(own, page, query));
}

/**
 * The episodes of the point that a page's address names, if it names one.
 * @param {Query} query
 * @returns {Promise<Node[]>}
 */
async function pointEpisodes({ run, setup, min_step, max_step }) {
  if (!min_step || !max_step) return [];
  const filter = { run, setup, min_step, max_step };
  const { list, total } = await episodeTable(filter, empty("These episodes have been deleted."));
  const steps = `${number(Number(min_step))} to ${number(Number(max_step))}`;
  return [h("h2", {}, `${counted(total, "episode")} from training step ${steps}`), list];
}

/**
 * The charts, with the episodes of the chosen point right below the chart that it is on.
 * @param {Parameters<typeof curveCards>[0]} runs
 * @param {string} page
 * @param {Query} query of the page
 * @returns {Promise<Node[]>}
 */
export async function curveSections(runs, page, query) {
  const cards = curveCards(runs, page, query);
  const after = cards.findIndex((card) => card.querySelector(".chosen")) + 1 || cards.length;
  return [...cards.slice(0, after), ...(await pointEpisodes(query)), ...cards.slice(after)];
}
