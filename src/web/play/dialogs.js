// Questions, options and the gallery of worlds.

import { h } from "../dom.js";
import { penOf } from "../paint.js";
import { call, isOn, menu, say } from "./link.js";
import { paintWorld } from "./worlds.js";

/** @type {import("./link.js").Switch[]} */
const SWITCHES = ["sound", "music", "vibration", "reduced_effects", "fullscreen"];
const LANGUAGES = { en: "English", de: "Deutsch", es: "Español" };

/**
 * @param {string} title
 * @param {import("../dom.js").Child[]} content
 * @param {string[]} answers the first is the usual one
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
  const dialog = h(
    "dialog",
    {},
    h("h2", {}, title),
    parts,
    h("p", { className: "actions" }, buttons),
  );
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

/** It only works as the answer to a key or a touch. */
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
  const switches = SWITCHES.map((name) => {
    const box = h("input", { type: "checkbox", checked: isOn(name) });
    box.onchange = () => {
      menu.switches[name] = box.checked;
      followFullscreen();
      call("switch", { switch: name, on: box.checked });
    };
    return h("label", {}, say(name), box);
  });
  const languages = Object.entries(LANGUAGES).map(([value, text]) =>
    h("option", { value, selected: value === menu.language }, text),
  );
  const picker = h("select", {}, languages);
  picker.onchange = async () => {
    Object.assign(menu, await call("language", { language: picker.value }));
    picker.closest("dialog")?.close();
  };
  return ask(
    say("options"),
    [...switches, h("label", {}, say("language"), picker)],
    [say("close"), ...more],
  );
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
    /** @type {HTMLButtonElement} */
    const card = h(
      "button",
      properties,
      canvas,
      h("b", {}, name),
      lines !== null && say("locked", { lines }),
    );
    return card;
  });
  return (
    (await ask(say("worlds"), [h("div", { className: "gallery" }, cards)], [say("close")])) - 1
  );
}
