// The service's API. `openapi.json` has every field; these are the ones that the viewer uses.

import { h } from "../dom.js";

/**
 * @typedef {{episodes: number, steps: number, win_rate: number | null, mean_return: number | null,
 *   mean_length: number | null, mean_score: number | null, mean_excess: number | null}} Means
 * @typedef {{env: string, options: Record<string, string>, player: string, class: string | null,
 *   run: string | null, tags: string[]}} Setup
 * @typedef {Setup & import("../film.js").About & {id: number, return: number, score: number | null,
 *   training_step: number | null, time: string, episode_seed: string, undo: boolean, hints: boolean,
 *   bot: boolean}} Episode
 * @typedef {{episodes: number, steps: number, games: string[], players: string[], runs: string[],
 *   tags: string[], winnable: string[]}} Summary
 * @typedef {Record<string, string | number | null | undefined>} Query
 */

const TOKEN = "bitgym-token";
/** @type {Promise<boolean> | undefined} */
let asking;

/**
 * @param {Query} query
 * @returns {string} without what is empty, and with its `?`
 */
export function queryText(query) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return pairs.length
    ? `?${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]))}`
    : "";
}

/**
 * @param {string} reason
 * @returns {Promise<boolean>} whether a token was given
 */
function askForToken(reason) {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    "aria-label": "Token",
  });
  const buttons = h(
    "p",
    { className: "actions" },
    h("button", { className: "primary" }, "Use token"),
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
  );
  const form = h(
    "form",
    {},
    h("h2", {}, "This service needs its token"),
    h("p", {}, reason),
    input,
    buttons,
  );
  const dialog = h("dialog", {}, form);
  form.onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem(TOKEN, input.value.trim());
    dialog.close("given");
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      asking = undefined;
      resolve(dialog.returnValue === "given");
    };
  });
}

/**
 * Asks for the token if the service wants it, and throws the service's words if it refuses.
 * @param {string} route after `api/v1/`
 * @param {RequestInit} [init]
 * @returns {Promise<Response>}
 */
export async function request(route, init = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = {
    "Content-Type": typeof init.body === "string" ? "application/json" : "application/octet-stream",
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  const response = await fetch(`api/v1/${route}`, { ...init, headers });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  const reason = token ? "That token was not accepted." : "Ask whoever runs it.";
  if (response.status === 401 && (await (asking ??= askForToken(reason))))
    return request(route, init);
  throw new Error(error);
}

/**
 * @param {string} route
 * @param {Query} [query]
 * @returns {Promise<any>}
 */
export async function get(route, query = {}) {
  return (await request(route + queryText(query))).json();
}

/**
 * Calls `onChange` whenever episodes come or go, and finds the service again after it was away.
 * An `EventSource` could not send the token.
 * @param {() => void} onChange
 * @returns {Promise<never>}
 */
export async function listen(onChange) {
  for (;;) {
    try {
      const reader = (await request("events")).body
        ?.pipeThrough(new TextDecoderStream())
        .getReader();
      for (let part; (part = await reader?.read())?.value;)
        if (part.value.includes("data:")) onChange();
    } catch {
      // The pages say so when they are next opened.
    }
    await new Promise((resolve) => setTimeout(resolve, 3000));
  }
}
