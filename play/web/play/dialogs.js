// Questions, menus and the options.

import { h } from "../dom.js";
import { call, isOn, menu, translate } from "./api.js";

/** @typedef {[text: string, act: () => unknown] | false | undefined} Choice */

/** @type {import("./api.js").Setting[]} */
const SETTINGS = ["sound", "music", "vibration", "reduced_effects", "fullscreen"];
const LANGUAGES = { en: "English", de: "Deutsch", es: "Español" };

/**
 * Shows a modal dialog.
 * @param {string} title
 * @param {import("../dom.js").Child[]} content
 * @param {string[]} answers the first is the default
 * @param {string} [className]
 * @returns {Promise<number>} the index of the answer, or -1 after Escape
 */
export function ask(title, content, answers, className = "") {
  const buttons = answers.map((text, i) =>
    h("button", { className: i ? "" : "primary", onclick: () => dialog.close(String(i)) }, text),
  );
  const parts = content.map((part) => (typeof part === "string" ? h("p", {}, part) : part));
  const actions = h("p", { className: "actions" }, buttons);
  const properties = { className, "aria-label": title };
  const dialog = h("dialog", properties, h("h2", {}, title), parts, actions);
  (dialog.querySelector("[autofocus]") ?? buttons[0]).setAttribute("autofocus", "");
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTop = 0;
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      // A button that got the focus back would take the game's space and Enter.
      const focused = document.activeElement;
      if (focused instanceof HTMLElement && focused.closest(".game .bar")) focused.blur();
      resolve(Number(dialog.returnValue || -1));
    };
  });
}

/**
 * Asks before something that costs the person. A stray Enter cancels.
 * @type {(title: string, text: string) => Promise<boolean>}
 */
export const confirm = async (title, text) =>
  (await ask(title, [text], [translate("cancel"), translate("go_on")])) === 1;

/**
 * Shows a list of things to do, and does the one that is picked.
 * @param {string} title
 * @param {Choice[]} choices
 */
export async function choose(title, choices) {
  const offered = choices.filter((choice) => Array.isArray(choice));
  const texts = [translate("close"), ...offered.map(([text]) => text)];
  await offered[(await ask(title, [], texts, "choices")) - 1]?.[1]();
}

/** @type {() => boolean} */
export const isAsking = () => document.querySelector("dialog") !== null;

/**
 * Whether a key is meant for the game, and not for a dialog, the browser or a focused control.
 * @param {KeyboardEvent} event
 * @returns {boolean}
 */
export function isForGame({ key, target, ctrlKey, metaKey, altKey }) {
  const own = ["Enter", " "].includes(key) ? "a, button, input, select" : "input, select";
  const isTaken = target instanceof Element && target.matches(own);
  return !(isAsking() || ctrlKey || metaKey || altKey || isTaken || key === "Tab");
}

/** Applies the full-screen setting. Browsers allow that only in response to a key or a touch. */
export function followFullscreen() {
  if (isOn("fullscreen") === Boolean(document.fullscreenElement)) return;
  (document.fullscreenElement
    ? document.exitFullscreen()
    : document.documentElement.requestFullscreen?.()
  )?.catch(() => {});
}

export async function options() {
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
  const language = h("label", {}, translate("language"), picker);
  await ask(translate("options"), [...checkboxes, language], [translate("close")]);
  if (picker.value === menu.language) return;
  await call("language", { language: picker.value });
  // A language in the address would win over the choice.
  history.replaceState(history.state, "", location.pathname + location.hash);
  dispatchEvent(new Event("redraw"));
}
