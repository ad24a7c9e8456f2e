// Questions, options and the gallery of worlds.

import { h } from "../dom.js";
import { penOf } from "../paint.js";
import { call, isOn, menu, translate } from "./api.js";
import { paintWorld } from "./worlds.js";

/** @type {import("./api.js").Setting[]} */
const SETTINGS = ["sound", "music", "vibration", "reduced_effects", "fullscreen"];
const LANGUAGES = { en: "English", de: "Deutsch", es: "Español" };

/**
 * Shows a modal dialog.
 * @param {string} title
 * @param {import("../dom.js").Child[]} content
 * @param {string[]} answers the first is the default
 * @returns {Promise<number>} the index of the answer, or -1 after Escape
 */
export function ask(title, content, answers) {
  const buttons = answers.map((text, i) =>
    h(
      "button",
      { className: i ? "" : "primary", autofocus: !i, onclick: () => dialog.close(String(i)) },
      text,
    ),
  );
  const parts = content.map((part) => (typeof part === "string" ? h("p", {}, part) : part));
  const actions = h("p", { className: "actions" }, buttons);
  const dialog = h("dialog", {}, h("h2", {}, title), parts, actions);
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTop = 0;
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(Number(dialog.returnValue || -1));
    };
  });
}

/**
 * Asks the question with this message key.
 * @type {(key: string, values?: Record<string, number>) => Promise<number>}
 */
export const askYesOrNo = (key, values) =>
  ask(translate(`${key}_title`), [translate(key, values)], [translate("yes"), translate("no")]);

/** @type {() => boolean} */
export const isAsking = () => document.querySelector("dialog") !== null;

/**
 * Whether a key is meant for the game, and not for a dialog, the browser or a focused control.
 * @param {KeyboardEvent} event
 * @returns {boolean}
 */
export function isForGame({ key, target, ctrlKey, metaKey, altKey }) {
  const activates =
    ["Enter", " "].includes(key) &&
    target instanceof Element &&
    target.matches(":is(a, button):focus-visible");
  return !(isAsking() || ctrlKey || metaKey || altKey || activates || key === "Tab");
}

/** Applies the full-screen setting. Browsers allow that only in response to a key or a touch. */
export function followFullscreen() {
  if (isOn("fullscreen") === Boolean(document.fullscreenElement)) return;
  (document.fullscreenElement
    ? document.exitFullscreen()
    : document.documentElement.requestFullscreen?.()
  )?.catch(() => {});
}

/**
 * @param {string[]} [more] further answers
 * @returns {Promise<number>}
 */
export function options(more = []) {
  const checkboxes = SETTINGS.map((name) => {
    const box = h("input", { type: "checkbox", checked: isOn(name) });
    box.onchange = () => {
      menu.settings[name] = box.checked;
      followFullscreen();
      call("setting", { setting: name, on: box.checked });
    };
    return h("label", {}, translate(name), box);
  });
  const languages = Object.entries(LANGUAGES).map(([value, text]) =>
    h("option", { value, selected: value === menu.language }, text),
  );
  const picker = h("select", {}, languages);
  picker.onchange = async () => {
    Object.assign(menu, await call("language", { language: picker.value }));
    picker.closest("dialog")?.close();
  };
  const language = h("label", {}, translate("language"), picker);
  return ask(translate("options"), [...checkboxes, language], [translate("close"), ...more]);
}

/**
 * @param {(number | null)[]} locks the lines that would unlock each world
 * @param {number} opening
 * @returns {Promise<number>} the world that was chosen, or less than 0
 */
export async function gallery(locks, opening) {
  const cards = menu.worlds.map(({ name, colors }, index) => {
    const [canvas, lines] = [h("canvas", { width: 280, height: 170 }), locks[index]];
    paintWorld(penOf(canvas), { index, colors, stage: 3 }, 0, 4);
    const properties = {
      disabled: lines !== null,
      "aria-pressed": String(index === opening),
      onclick: () => card.closest("dialog")?.close(String(index + 1)),
    };
    const lock = lines !== null && translate("locked", { lines });
    /** @type {HTMLButtonElement} */
    const card = h("button", properties, canvas, h("b", {}, name), lock);
    return card;
  });
  const grid = h("div", { className: "gallery" }, cards);
  return (await ask(translate("worlds"), [grid], [translate("close")])) - 1;
}
