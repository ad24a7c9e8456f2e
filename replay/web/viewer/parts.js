// Formatters and small components that the pages share.

import { h } from "../dom.js";
import { NoToken, queryText } from "./api.js";

/** @typedef {import("./api.js").Query} Query */
/** @typedef {import("../dom.js").Child} Child */
/**
 * @typedef {object} Context
 * @property {Record<string, string | undefined>} query of the page's address
 * @property {import("./api.js").Summary} summary
 * @property {(close: () => void) => void} onLeave
 */

/** The placeholder for a missing value. */
export const BLANK = "–";

/** @type {(page: string, query?: Query) => string} */
export const address = (page, query = {}) => `#/${page}${queryText(query)}`;

/** @type {(text: Child, page: string, query?: Query) => HTMLAnchorElement} */
export const link = (text, page, query) => h("a", { href: address(page, query) }, text);

/** @type {(value: number | null, digits?: number) => string} */
export const number = (value, digits = 0) =>
  value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ??
  BLANK;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: number | null) => string} */
export const compact = (value) =>
  value?.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 }) ?? BLANK;

/** @type {(share: number | null) => string} */
export const percent = (share) => (share === null ? BLANK : `${number(100 * share, 1)}%`);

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

/** @type {(error: unknown, onclick: () => void) => HTMLButtonElement} */
export const retryButton = (error, onclick) =>
  h("button", { onclick }, error instanceof NoToken ? "Enter the token" : "Try again");

/**
 * A run's name, with the start of its id if another of the runs has the same name.
 * @type {(run: {id: string, name: string}, runs: {id: string, name: string}[]) => string}
 */
export const runName = ({ id, name }, runs) =>
  runs.some((other) => other.name === name && other.id !== id)
    ? `${name} (${id.slice(0, 8)})`
    : name;

/** @type {(own: {run: string | null, run_id: string | null}) => HTMLAnchorElement | null} */
export const runLink = ({ run, run_id: id }) => (id ? link(run ?? id, "run", { id }) : null);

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
          pairs.map(([own, text]) =>
            h("option", { value: own, defaultSelected: own === value }, text),
          ),
        )
      : h("input", { name: key, type: "search", defaultValue: value, placeholder: "Any" });
    control.onchange = () => location.assign(address(page, { ...query, [key]: control.value }));
    return h("label", {}, title, control);
  });
  return h("form", { className: "filters", onsubmit: (event) => event.preventDefault() }, controls);
}

/** @type {(command: string) => HTMLElement} */
export const command = (command) =>
  h("code", {}, `bitgym ${command} --push ${new URL(".", location.href).href.replace(/\/$/, "")}`);
