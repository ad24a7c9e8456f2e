// The service's API. `openapi.json` has every field; these are the ones that the viewer uses.

import { askForToken, token } from "./token.js";

/**
 * @typedef {{episodes: number, steps: number, scored: number, measured: number,
 *   win_rate: number | null, mean_return: number | null, mean_length: number | null,
 *   mean_score: number | null, mean_excess: number | null}} Means
 * @typedef {{env: string, options: Record<string, string>, player: string, class: string | null,
 *   run: string | null, run_id: string | null, tags: string[], training: boolean}} Setup
 * @typedef {Setup & import("../playback.js").EpisodeInfo & {id: number, return: number, score: number | null,
 *   training_step: number | null, time: string, episode_seed: string, undo: boolean, hints: boolean,
 *   bot: boolean, split: string | null, ranked: boolean}} Episode
 * @typedef {{id: string, name: string, episodes: number, by_game: (Means & {env: string})[],
 *   players: string[], time: string}} Run
 * @typedef {Means & {min_step: number, max_step: number, filter: Query}} Point
 * @typedef {Setup & {points: Point[]}} Curve
 * @typedef {{episodes: number, steps: number, games: string[], players: string[],
 *   runs_with_ids: {id: string, name: string}[], tags: string[]}} Summary
 * @typedef {Record<string, string | number | null | undefined>} Query
 */

const NO_ANSWER =
  "The service does not answer. Check that bitgym is still running and that you are online.";
const NOT_THE_SERVICE =
  "The answer broke off, or did not come from bitgym. A proxy or a login page may be in the way.";
export const BAD_ADDRESS = "This page's address has a mistake in it. Check that the link is whole.";

/** The service cannot be reached, or its answer has broken off. */
export class NoAnswer extends Error {}

/** The service wants its token, and the person has not given it. */
export class NoToken extends Error {
  message = "This needs the service's token.";
}

/**
 * @param {Query} query
 * @returns {string} the query string with its `?`, leaving out empty values
 */
export function queryText(query) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return pairs.length
    ? `?${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)]))}`
    : "";
}

/**
 * A readable reason for an error response. One from a proxy has only its status.
 * @param {Response} response
 * @returns {Promise<string>}
 */
async function reasonOf(response) {
  const { status } = response;
  const error = (await response.json().catch(() => null))?.error;
  if (typeof error === "string" && error) return `${error[0].toUpperCase()}${error.slice(1)}.`;
  if (status === 413)
    return "It is too large for the proxy in front of the service. Send it with bitgym replay push.";
  if ([502, 503, 504].includes(status)) throw new NoAnswer(NO_ANSWER);
  return `A proxy in front of the service refused the request, with status ${status}.`;
}

/**
 * Asks for the token if the service wants it. Its errors have messages that can be shown.
 * @param {string} route after `api/v1/`
 * @param {RequestInit & {unattended?: boolean, patience?: number}} [init] an unattended request
 *   opens no dialog, and `patience` is the milliseconds that each try may take
 * @returns {Promise<Response>}
 */
export async function request(route, init = {}) {
  const sent = token();
  const headers = {
    "Content-Type": typeof init.body === "string" ? "application/json" : "application/octet-stream",
    ...(sent && { Authorization: `Bearer ${sent}` }),
  };
  const signal = init.patience ? AbortSignal.timeout(init.patience) : init.signal;
  const response = await fetch(`api/v1/${route}`, { ...init, headers, signal }).catch((cause) => {
    throw new NoAnswer(NO_ANSWER, { cause });
  });
  if (response.ok) return response;
  const reason = await reasonOf(response);
  if (response.status !== 401) throw new Error(reason);
  if (token() !== sent || (!init.unattended && (await askForToken()))) return request(route, init);
  throw new NoToken();
}

/**
 * The JSON that a request is answered with.
 * @param {string} route
 * @param {Parameters<typeof request>[1]} [init]
 * @returns {Promise<any>}
 */
export async function send(route, init) {
  return (await request(route, init)).json().catch((cause) => {
    throw new NoAnswer(NOT_THE_SERVICE, { cause });
  });
}

/**
 * @param {string} route
 * @param {Query} [query]
 * @returns {Promise<any>}
 */
export function get(route, query = {}) {
  return send(route + queryText(query));
}
