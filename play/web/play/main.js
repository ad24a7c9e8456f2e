// The menu, and the routing from an address such as `#Lava/easy` to a game.

import { fill, h } from "../dom.js";
import { css } from "../paint.js";
import { failure, retryButton } from "../viewer/parts.js";
import { browserStorage } from "../viewer/storage.js";
import { blastScreen } from "./blast.js";
import { ask, followFullscreen, isAsking } from "./dialogs.js";
import { levelsScreen } from "./levels.js";
import { call, menu } from "./api.js";

const LANGUAGES = ["en", "de", "es"];
const NAME_LABEL = "Your name in replays and the daily challenge ";
const root = document.body.appendChild(h("div"));
/** Aborted when the screen changes, which ends the old one's timers and listeners. */
let screenLife = new AbortController();

/** @returns {HTMLElement[]} */
function menuScreen() {
  const cards = menu.games.map(({ game, tagline, color, modes, progress }) => {
    const buttons = modes.map((mode, i) => {
      const className = i ? "button" : "button primary";
      return h("a", { className, href: `#${game}/${mode}`, onclick: followFullscreen }, mode);
    });
    const title = h("h2", {}, game, h("small", { className: "dim" }, progress));
    const actions = h("div", { className: "actions" }, buttons);
    const card = h("section", { className: "card padded" }, title, tagline, actions);
    card.style.setProperty("--accent", css(color));
    return card;
  });
  const name = h("input", {
    value: browserStorage.get("bitgym-name") ?? "",
    maxLength: 40,
    placeholder: "person",
  });
  name.oninput = () => browserStorage.set("bitgym-name", name.value);
  const label = h("label", { className: "dim" }, NAME_LABEL, name);
  const icon = h("img", { src: "icon.svg", alt: "" });
  const brand = h("a", { className: "brand", href: "./" }, icon, "bitgym");
  const links = [
    h("a", { href: "./" }, "Replays"),
    h("a", { href: "./#/leaderboards" }, "Leaderboards"),
  ];
  return [
    h("header", { className: "top" }, brand, h("nav", { className: "tabs" }, links)),
    h("main", {}, h("div", { className: "games" }, cards), h("p", {}, label)),
  ];
}

/**
 * @param {Error} error
 * @param {() => void} onclick tries again
 * @returns {HTMLElement}
 */
function failureScreen(error, onclick) {
  const back = h("a", { className: "button", href: "#" }, "Menu");
  return h("main", {}, failure(error), h("p", {}, retryButton(error, onclick), " ", back));
}

/** @type {(tags: readonly string[]) => string | undefined} */
const knownLanguage = (tags) =>
  tags.map((tag) => tag.slice(0, 2).toLowerCase()).find((own) => LANGUAGES.includes(own));

/** @param {boolean} isFirst */
function show(isFirst) {
  screenLife.abort();
  for (const dialog of document.querySelectorAll("dialog:not(.token)")) dialog.remove();
  const { signal } = (screenLife = new AbortController());
  draw(isFirst, signal).catch((error) => {
    const again = () => show(isFirst);
    if (!signal.aborted) fill(root, failureScreen(error, again));
  });
}

/**
 * @param {boolean} isFirst
 * @param {AbortSignal} signal
 */
async function draw(isFirst, signal) {
  const language = knownLanguage([new URLSearchParams(location.search).get("lang") ?? ""]);
  const system = knownLanguage(navigator.languages) ?? "en";
  Object.assign(menu, await call("menu", { language, system }));
  if (isFirst && menu.given && !location.hash)
    history.replaceState(null, "", `#${menu.given}/given`);
  const [name, mode = ""] = location.hash.slice(1).toLowerCase().split("/");
  const game = menu.games.find(({ game }) => game.toLowerCase() === name)?.game;
  const view = game && (await call("start", { game, mode }));
  if (signal.aborted) return;
  document.documentElement.lang = "en";
  if (!game) fill(root, menuScreen());
  else if (view.screen === "blast") fill(root, blastScreen(view, signal));
  else fill(root, levelsScreen(game, view, signal));
}

/** @param {string} text */
function showNotice(text) {
  if (!isAsking()) ask("bitgym", [text], ["OK"]);
}

addEventListener("hashchange", () => show(false));
addEventListener("notice", (event) =>
  showNotice(/** @type {CustomEvent<string>} */ (event).detail),
);
addEventListener("unhandledrejection", ({ reason }) => showNotice(reason.message));
// A game that is under way is recorded when the page closes, and starts anew if the page comes back.
addEventListener("pagehide", () => call("menu", { system: "en" }));
addEventListener("pageshow", ({ persisted }) => persisted && show(false));
show(true);
