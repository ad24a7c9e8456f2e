// What the pages are made of.

import { fill, h } from "../dom.js";
import { get, queryText, request } from "./api.js";

/** @typedef {import("./api.js").Query} Query */
/** @typedef {import("../dom.js").Child} Child */
/**
 * @typedef {object} Context
 * @property {Record<string, string | undefined>} query of the page's address
 * @property {import("./api.js").Summary} summary
 * @property {(close: () => void) => void} onLeave
 */
/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => Child | Child[], classes?: string]} Column
 */

/** @type {(page: string, query?: Query) => string} */
export const address = (page, query = {}) => `#/${page}${queryText(query)}`;

/** @type {(text: Child, page: string, query?: Query) => HTMLAnchorElement} */
export const link = (text, page, query) => h("a", { href: address(page, query) }, text);

/** @type {(value: number | null, digits?: number) => string} */
export const number = (value, digits = 0) =>
  value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ??
  "–";

/** @type {(value: number | null) => string} */
export const compact = (value) =>
  value?.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }) ?? "–";

/** @type {(share: number | null) => string} */
export const percent = (share) => (share === null ? "–" : `${number(100 * share, 1)}%`);

/** @type {(time: string) => string} */
export const date = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {(texts: string[]) => HTMLElement[]} */
export const chips = (texts) => texts.map((text) => h("span", { className: "chip" }, text));

/** @type {(options: Record<string, string>) => HTMLElement[]} */
export const optionChips = (options) =>
  chips(Object.entries(options).map((pair) => pair.join("=")));

/** @type {(title: string, ...rest: (Child | Child[])[]) => HTMLElement} */
export const heading = (title, ...rest) =>
  h("div", { className: "heading" }, h("h1", {}, title), ...rest);

/** @type {(...content: Child[]) => HTMLElement} */
export const empty = (...content) => h("div", { className: "empty" }, content);

/** @type {(error: unknown) => HTMLElement} */
export const failure = (error) =>
  h(
    "p",
    { className: "failure", role: "alert" },
    error instanceof Error ? error.message : String(error),
  );

/**
 * The columns for the means of some episodes.
 * @template {import("./api.js").Means} Row
 * @param {(row: Row) => boolean} isWinnable
 * @returns {Column<Row>[]}
 */
export function meanColumns(isWinnable) {
  return [
    ["Won", (row) => percent(isWinnable(row) ? row.win_rate : null), "number"],
    [
      "Score",
      (row) => (row.mean_score === null ? number(row.mean_return, 2) : number(row.mean_score)),
      "number",
    ],
    ["Over par", (row) => number(row.mean_excess, 2), "number wide"],
  ];
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @returns {HTMLTableElement}
 */
export function table(columns, rows) {
  const head = h(
    "tr",
    {},
    columns.map(([title, , className = ""]) => h("th", { className, scope: "col" }, title)),
  );
  /** @type {(row: Row) => HTMLElement} */
  const line = (row) =>
    h(
      "tr",
      {},
      columns.map(([, cell, className = ""]) => h("td", { className }, cell(row))),
    );
  return h("table", {}, h("thead", {}, head), h("tbody", {}, rows.map(line)));
}

/**
 * A table of a route's items, with a button that fetches more.
 * @template Row
 * @param {[route: string, field: string, query: Query]} source
 * @param {Column<Row>[]} columns
 * @param {Node} ifEmpty
 * @returns {Promise<Node>}
 */
export async function pagedTable([route, field, query], columns, ifEmpty) {
  const [place, more] = [
    h("div", { className: "card scroll" }),
    h("button", { className: "more" }, "Show more"),
  ];
  /** @type {Row[]} */
  const rows = [];
  /** @param {string} [cursor] */
  async function load(cursor) {
    const page = await get(route, { ...query, cursor });
    rows.push(...page[field]);
    fill(place, table(columns, rows));
    more.hidden = !page.next;
    more.onclick = () => {
      more.hidden = true;
      load(page.next).catch((error) => more.replaceWith(failure(error)));
    };
  }
  await load();
  return rows.length ? h("div", {}, place, more) : ifEmpty;
}

/**
 * Controls that each set one key of a page's address. One with no choices takes any text.
 * @param {string} page
 * @param {Context["query"]} query
 * @param {[key: string, title: string, choices?: (string | [value: string, text: string])[]][]} fields
 * @returns {HTMLElement}
 */
export function filters(page, query, fields) {
  const controls = fields.map(([key, title, choices]) => {
    const value = query[key] ?? "";
    const pairs = choices?.map((choice) =>
      typeof choice === "string" ? [choice, choice] : choice,
    );
    if (pairs && !pairs.some(([own]) => own === "")) pairs.unshift(["", "Any"]);
    if (pairs && !pairs.some(([own]) => own === value)) pairs.push([value, value]);
    const control = pairs
      ? h(
          "select",
          { name: key },
          pairs.map(([own, text]) => h("option", { value: own, selected: own === value }, text)),
        )
      : h("input", { name: key, type: "search", value, placeholder: "Any" });
    control.onchange = () => location.assign(address(page, { ...query, [key]: control.value }));
    return h("label", {}, title, control);
  });
  return h("div", { className: "filters" }, controls);
}

/**
 * @param {string} what
 * @param {string} route
 * @param {string} page where to go afterward
 * @returns {HTMLButtonElement}
 */
export function deleteButton(what, route, page) {
  const button = h("button", { className: "danger" }, "Delete");
  button.onclick = async () => {
    if (!confirm(`Delete ${what} for good?`)) return;
    try {
      await request(route, { method: "DELETE" });
      location.assign(address(page));
      dispatchEvent(new Event("refresh"));
    } catch (error) {
      button.after(failure(error));
    }
  };
  return button;
}

/** @type {(command: string) => HTMLElement} */
export const command = (command) => h("code", {}, `bitgym ${command} --push ${location.origin}`);
