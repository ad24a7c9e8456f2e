// Tables, which a narrow screen shows as a few labelled lines for each row.

import { fill, h } from "../dom.js";
import { get } from "./api.js";
import { BLANK, failure, number, percent } from "./parts.js";

/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("./api.js").Means} Means */
/**
 * On a narrow screen the cell of class `lead` heads its row, and one of class `bare` has no label.
 * @template Row
 * @typedef {[title: string, cell: (row: Row, rows: Row[]) => Child | Child[], classes?: string]} Column
 */

/**
 * The column of each mean, by its field.
 * @type {Record<string, Column<Means>>}
 */
export const MEANS = {
  win_rate: ["Won", (row) => percent(row.win_rate), "number"],
  mean_score: ["Score", (row) => number(row.mean_score), "number"],
  mean_return: ["Return", (row) => number(row.mean_return, 2), "number"],
  mean_excess: ["Over par", (row) => number(row.mean_excess, 2), "number"],
};

/**
 * A column that is blank in every row is left out.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @returns {HTMLTableElement}
 */
export function table(columns, rows) {
  const drawn = columns.map(([title, cell, className = ""]) => ({
    head: h("th", { className, scope: "col" }, title),
    cells: rows.map((row) => {
      const own = h("td", { className, "data-title": title }, cell(row, rows));
      own.classList.toggle("blank", ["", BLANK].includes(own.innerHTML));
      return own;
    }),
  }));
  const shown = drawn.filter(({ cells }) => cells.some((own) => !own.matches(".blank")));
  const head = h("tr", {}, ...shown.map(({ head }) => head));
  const lines = rows.map((_, i) => h("tr", {}, ...shown.map(({ cells }) => cells[i])));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, lines));
}

/**
 * A table of a route's items, with a button that fetches more.
 * @template Row
 * @param {[route: string, query: import("./api.js").Query]} source
 * @param {(page: any) => Row[]} rowsOf
 * @param {Column<Row>[]} columns
 * @param {Node} ifEmpty
 * @returns {Promise<Node>}
 */
export async function pagedTable([route, query], rowsOf, columns, ifEmpty) {
  const [container, errorBox] = [h("div", { className: "card scroll" }), h("div")];
  const more = h("button", { className: "more" }, "Show more");
  /** @type {Row[]} */
  const rows = [];
  /** @param {string} [cursor] */
  async function load(cursor) {
    const page = await get(route, { ...query, cursor });
    rows.push(...rowsOf(page));
    fill(container, table(columns, rows));
    more.hidden = !page.next;
    more.onclick = async () => {
      more.disabled = true;
      fill(errorBox, await load(page.next).then(() => null, failure));
      more.disabled = false;
    };
  }
  await load();
  return rows.length ? h("div", {}, container, errorBox, more) : ifEmpty;
}
