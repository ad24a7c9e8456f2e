// Calls to the Rust code, which plays the moves, and the menu data that every screen shares.

import { browserStorage } from "../viewer/storage.js";

/** @typedef {import("../paint.js").Color} Color */
/** @typedef {"sound" | "music" | "vibration" | "reduced_effects" | "fullscreen"} Setting */
/**
 * @typedef {{game: string, tagline: string, color: Color, progress: string, stars: number[],
 *   modes: {mode: string, label: string, note: string | null}[], has_editor: boolean,
 *   has_agent: boolean}} MenuEntry
 */
/**
 * @typedef {object} Menu
 * @property {MenuEntry[]} games
 * @property {{name: string, colors: Color[]}[]} worlds
 * @property {string} language
 * @property {Record<string, string>} messages
 * @property {Partial<Record<Setting, boolean>>} settings
 * @property {string | null} [given] the game that the command line asked for
 */
/**
 * Where the calls go: to a server, or to WebAssembly in this page.
 * @typedef {object} Backend
 * @property {(call: Record<string, unknown>) => Promise<any>} send
 * @property {boolean} hasService whether replays and leaderboards are beside the page
 * @property {boolean} isOffline whether a call is waiting for the connection to come back
 */

export const NAME_KEY = "bitgym-name";
/** These mean the same in any position, so they are sent again whatever a reopened game looks like. */
const ALWAYS_REPEATED = ["change", "level_file", "sign"];

/** @type {Menu} */
export const menu = { games: [], worlds: [], language: "en", messages: {}, settings: {} };

/** `main.js` fills these in. `reopening` gives the call that opens the current screen again. */
export const connection = {
  backend: /** @type {Backend} */ ({}),
  /** @type {() => Record<string, unknown> | undefined} */
  reopening: () => undefined,
};

/** @type {Promise<unknown>} */
let queue = Promise.resolve();
/** The position that the page has seen last. */
let position = "";

/** @type {(view: any) => string} */
const positionOf = ({ level, steps }) => `${level} ${steps}`;

/** @param {string} text */
export function notify(text) {
  dispatchEvent(new CustomEvent("notice", { detail: text }));
}

/**
 * @param {Record<string, unknown>} request
 * @returns {Promise<any>}
 */
async function exchange(request) {
  const [name, { language }] = [browserStorage.get(NAME_KEY), menu];
  const answer = await connection.backend.send({ name, language, ...request });
  const notice = answer.notice ?? answer.recorded?.error;
  if (notice) notify(notice);
  return answer;
}

/**
 * After a restart the game is opened again from its save. A move is then repeated only in the
 * position that it was meant for.
 * @param {Record<string, unknown>} request
 * @returns {Promise<any>}
 */
async function exchangeOrReopen(request) {
  const [answer, reopening] = [await exchange(request), connection.reopening()];
  if (!answer.is_lost || !reopening || request.do === "film") return answer;
  const reopened = await exchange(reopening);
  const fits = positionOf(reopened) === position || ALWAYS_REPEATED.includes(String(request.do));
  if (!fits) return reopened;
  const again = await exchange(request);
  return { ...again, looks: [...(reopened.looks ?? []), ...(again.looks ?? [])] };
}

/**
 * Calls are answered in the order in which they were made, so no key overtakes another.
 * @param {string} command
 * @param {object} [details]
 * @returns {Promise<any>}
 */
export function call(command, details) {
  const answered = queue.then(async () => {
    const answer = await exchangeOrReopen({ do: command, ...details });
    if (answer.screen) position = positionOf(answer);
    return answer;
  });
  queue = answered.catch(() => {});
  return answered;
}

/**
 * Whether a setting is on, by the person's choice or by default.
 * @param {Setting} name
 * @returns {boolean}
 */
export function isOn(name) {
  const defaults = { sound: true, music: true, vibration: true, fullscreen: false };
  if (name !== "reduced_effects") return menu.settings[name] ?? defaults[name];
  return menu.settings[name] ?? PREFERS_CALM.matches;
}

const PREFERS_CALM = matchMedia("(prefers-reduced-motion)");

/** @type {Record<string, Intl.NumberFormat>} Making a format takes longer than a frame can spare. */
const formats = {};

/** @type {(number: number) => string} */
export const localNumber = (number) =>
  (formats[menu.language] ??= new Intl.NumberFormat(menu.language)).format(number);

/**
 * The message with this key in the current language, with `values` filled in.
 * @param {string} key
 * @param {Record<string, number | string>} [values]
 * @returns {string}
 */
export function translate(key, values = {}) {
  return menu.messages[key].replace(/{(\w+)}/g, (_, name) => {
    const value = values[name];
    return typeof value === "number" ? localNumber(value) : value;
  });
}
