// The list of runs, and one run with its learning curves.

import { fill, h } from "../dom.js";
import { BAD_ADDRESS, get } from "./api.js";
import { curveSections } from "./curves.js";
import { deleteButton } from "./deletion.js";
import { episodeTable } from "./episodes.js";
import {
  address,
  command,
  counted,
  date,
  empty,
  filters,
  heading,
  link,
  number,
  runName,
} from "./parts.js";
import { MEANS, pagedTable, table } from "./table.js";

/** @typedef {import("./api.js").Run} Run */
/** @typedef {Run["by_game"][number] & {run: Run}} Row a run's figures in one game */

/** @type {(runs: Run[]) => Row[]} */
export const runRows = (runs) => runs.flatMap((run) => run.by_game.map((own) => ({ ...own, run })));

/** @type {(row: Row, rows: Row[]) => string} */
const nameOf = ({ run }, rows) => {
  const runs = rows.map((row) => row.run);
  return runName(run, runs);
};

/** @type {import("./table.js").Column<Row>[]} */
export const RUN_COLUMNS = [
  ["Run", (row, rows) => link(nameOf(row, rows), "run", { id: row.run.id }), "opens name lead"],
  ["Game", (row) => row.env, "bare"],
  ["Episodes", (row) => number(row.episodes), "number"],
  ...Object.values(MEANS),
  ["Run's players", ({ run }) => run.players.join(", "), "name"],
  ["Latest", ({ run }) => date(run.time), "dim"],
];

/**
 * The ids of the runs that are ticked. They outlive the page, which is drawn again as runs grow.
 * @type {Set<string>}
 */
const ticked = new Set();
// A run that was ticked may just have been deleted.
addEventListener("refresh", () => ticked.clear());

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function runsPage({ query, summary }) {
  const actions = h("div", { className: "actions" });
  /** @type {Map<HTMLInputElement, string>} */
  const boxes = new Map();
  function showTicks() {
    for (const [box, id] of boxes) box.checked = ticked.has(id);
    const href = address("compare", { runs: [...ticked].join(",") });
    const clear = () => {
      ticked.clear();
      showTicks();
    };
    const buttons = [
      h("a", { className: "button primary", href }, `Compare ${counted(ticked.size, "run")}`),
      h("button", { onclick: clear }, "Clear"),
    ];
    const hint = h("span", { className: "dim" }, "Tick runs to see them on one chart.");
    fill(actions, ticked.size ? buttons : boxes.size > 1 && hint);
  }
  /** @type {(row: Row, rows: Row[]) => HTMLElement} */
  const tick = (row, rows) => {
    const { run } = row;
    const box = h("input", {
      type: "checkbox",
      checked: ticked.has(run.id),
      "aria-label": `Compare ${nameOf(row, rows)}`,
    });
    box.onchange = () => {
      ticked[box.checked ? "add" : "delete"](run.id);
      showTicks();
    };
    boxes.set(box, run.id);
    return box;
  };
  const ifEmpty = empty(
    h("h2", {}, "No runs here"),
    "A run appears while it trains:",
    command("train lava --out runs/first"),
  );
  const list = await pagedTable(
    ["runs", query],
    (page) => runRows(page.runs),
    [["", tick, "pick"], ...RUN_COLUMNS],
    ifEmpty,
  );
  showTicks();
  return [
    heading("Runs", actions),
    filters("runs", query, [
      ["game", "Game", summary.games],
      ["prefix", "Name starts with"],
    ]),
    list,
  ];
}

/**
 * @param {import("./parts.js").Context} context its `id` or `name` says which run
 * @returns {Promise<Node[]>}
 */
export async function runPage({ query }) {
  const key = query.id ?? query.name;
  if (!key) throw new Error(BAD_ADDRESS);
  /** @type {Run & {curves: import("./api.js").Curve[]}} */
  const run = await get(`runs/${encodeURIComponent(key)}`);
  const { id, name } = run;
  const actions = [
    h("a", { className: "button", href: address("episodes", { run: id }) }, "Filter its episodes"),
    deleteButton({
      what: `the run ${name}, with ${counted(run.episodes, "episode")},`,
      route: `runs/${encodeURIComponent(id)}`,
      page: "runs",
    }),
  ];
  const hint = run.curves.length ? "; a click on a curve shows those of that point" : "";
  const latest = query.min_step
    ? []
    : [
        h("h2", {}, `Latest episodes${hint}`),
        (await episodeTable({ run: id }, empty("Its episodes have been deleted."))).list,
      ];
  /** @type {import("./table.js").Column<Row>[]} */
  const columns = [
    ["Game", ({ env }) => link(env, "episodes", { run: id, game: env }), "opens lead"],
    ["Episodes", (row) => number(row.episodes), "number"],
    ["Steps", (row) => number(row.steps), "number"],
    ...Object.values(MEANS),
  ];
  return [
    heading(
      name,
      h("span", { className: "dim" }, `id ${id}`),
      h("div", { className: "actions" }, actions),
    ),
    h("div", { className: "card scroll" }, table(columns, runRows([run]))),
    ...(await curveSections([run], "run", query)),
    ...latest,
  ];
}
