// Calls to the binary, which plays the moves, and the menu data that every screen shares.

import { get, send } from "../viewer/api.js";
import { browserStorage } from "../viewer/storage.js";

/** @typedef {import("../paint.js").Color} Color */
/** @typedef {"sound" | "music" | "vibration" | "reduced_effects" | "fullscreen"} Setting */
/**
 * @typedef {object} Menu
 * @property {{game: string, tagline: string, color: Color, modes: string[], progress: string}[]} games
 * @property {{name: string, colors: Color[]}[]} worlds
 * @property {string} language
 * @property {Record<string, string>} messages
 * @property {Partial<Record<Setting, boolean>>} settings
 * @property {string | null} [given] the game that the command line asked for
 */

/** @type {() => string} */
const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(16))]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("");

const page = newId();
const browser = browserStorage.get("bitgym-browser") ?? newId();
browserStorage.set("bitgym-browser", browser);
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @type {Menu} */
export const menu = { games: [], worlds: [], language: "en", messages: {}, settings: {} };

/**
 * Calls are answered in the order in which they were made, so no key overtakes another.
 * @param {string} command
 * @param {object} [details]
 * @returns {Promise<any>}
 */
export function call(command, details) {
  const body = JSON.stringify({
    do: command,
    page,
    browser,
    name: browserStorage.get("bitgym-name"),
    ...details,
  });
  const answered = queue.then(async () => {
    const answer = await send("../../play/call", { method: "POST", body, keepalive: true });
    const notice = answer.notice ?? answer.recorded?.error;
    if (notice) dispatchEvent(new CustomEvent("notice", { detail: notice }));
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
  return menu.settings[name] ?? matchMedia("(prefers-reduced-motion)").matches;
}

/** @type {(number: number) => string} */
export const localNumber = (number) => number.toLocaleString(menu.language);

/**
 * The message with this key in the current language, with `values` filled in.
 * @param {string} key
 * @param {Record<string, number>} [values]
 * @returns {string}
 */
export function translate(key, values = {}) {
  return menu.messages[key].replace(/{(\w+)}/g, (_, name) => localNumber(values[name]));
}

/**
 * Shows the recording of a game in the viewer, with the solver beside it.
 * @param {number} upload
 * @returns {Promise<void>}
 */
export async function compare(upload) {
  const { episodes } = await get("episodes", { upload });
  if (!episodes.length) throw new Error("The recording of this game has been deleted.");
  location.assign(`./#/watch?id=${episodes[0].id}&vs=solver`);
}
