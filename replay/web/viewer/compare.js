// Several runs on one chart.

import { h } from "../dom.js";
import { BAD_ADDRESS, get } from "./api.js";
import { copyLinkButton } from "./copy.js";
import { curveSections } from "./curves.js";
import { address, counted, empty, heading } from "./parts.js";
import { RUN_COLUMNS, runRows } from "./runs.js";
import { table } from "./table.js";

/**
 * @param {import("./parts.js").Context} context its `runs` are ids with commas between them
 * @returns {Promise<Node[]>}
 */
export async function comparePage({ query }) {
  const ids = [...new Set(query.runs?.split(",").filter(Boolean))];
  if (!ids.length) throw new Error(BAD_ADDRESS);
  const runs = await Promise.all(ids.map((id) => get(`runs/${encodeURIComponent(id)}`)));
  const cards = await curveSections(runs, "compare", query);
  const others = h("a", { className: "button", href: address("runs") }, "Choose runs");
  return [
    heading(
      `Comparing ${counted(runs.length, "run")}`,
      h("div", { className: "actions" }, others, copyLinkButton()),
    ),
    ...(cards.length ? cards : [empty("These runs have no training steps, and so no curves.")]),
    h("div", { className: "card scroll" }, table(RUN_COLUMNS, runRows(runs))),
  ];
}
