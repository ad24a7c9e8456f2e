// The menu, and the way from an address such as `#Lava/easy` to a game.

import { fill, h } from "../dom.js";
import { css } from "../paint.js";
import { failure, retryButton } from "../viewer/parts.js";
import { browserStorage } from "../viewer/storage.js";
import { blastScreen } from "./blast.js";
import { ask, followFullscreen, isAsking } from "./dialogs.js";
import { levelsScreen } from "./levels.js";
import { call, menu } from "./link.js";

const LANGUAGES = ["en", "de", "es"];
const place = document.body.appendChild(h("div"));
let visit = new AbortController();

/** @returns {HTMLElement[]} */
function menuScreen() {
  const cards = menu.games.map(({ game, about, color, ways, progress }) => {
    const buttons = ways.map((way, i) =>
      h(
        "a",
        {
          className: i ? "button" : "button primary",
          href: `#${game}/${way}`,
          onclick: followFullscreen,
        },
        way,
      ),
    );
    const title = h("h2", {}, game, h("small", { className: "dim" }, progress));
    const card = h(
      "section",
      { className: "card padded" },
      title,
      about,
      h("div", { className: "actions" }, buttons),
    );
    card.style.setProperty("--accent", css(color));
    return card;
  });
  const name = h("input", {
    value: browserStorage.get("bitgym-name") ?? "",
    maxLength: 40,
    placeholder: "person",
  });
  name.oninput = () => browserStorage.set("bitgym-name", name.value);
  const brand = h(
    "a",
    { className: "brand", href: "./" },
    h("img", { src: "icon.svg", alt: "" }),
    "bitgym",
  );
  const links = [
    h("a", { href: "./" }, "Replays"),
    h("a", { href: "./#/leaderboards" }, "Leaderboards"),
  ];
  return [
    h("header", { className: "top" }, brand, h("nav", { className: "tabs" }, links)),
    h(
      "main",
      {},
      h("div", { className: "games" }, cards),
      h(
        "p",
        {},
        h("label", { className: "dim" }, "Your name in replays and the daily challenge ", name),
      ),
    ),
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

/** @param {boolean} isFirst */
function show(isFirst) {
  visit.abort();
  for (const dialog of document.querySelectorAll("dialog:not(.token)")) dialog.remove();
  const { signal } = (visit = new AbortController());
  draw(isFirst, signal).catch((error) => {
    const again = () => show(isFirst);
    if (!signal.aborted) fill(place, failureScreen(error, again));
  });
}

/**
 * @param {boolean} isFirst
 * @param {AbortSignal} signal
 */
async function draw(isFirst, signal) {
  const wishes = [[new URLSearchParams(location.search).get("lang") ?? ""], navigator.languages];
  const [language, system = "en"] = wishes.map((all) =>
    all.map((tag) => tag.slice(0, 2).toLowerCase()).find((own) => LANGUAGES.includes(own)),
  );
  Object.assign(menu, await call("menu", { language, system }));
  if (isFirst && menu.given && !location.hash)
    history.replaceState(null, "", `#${menu.given}/given`);
  const [name, way = ""] = location.hash.slice(1).toLowerCase().split("/");
  const game = menu.games.find(({ game }) => game.toLowerCase() === name)?.game;
  const view = game && (await call("start", { game, way }));
  if (signal.aborted) return;
  document.documentElement.lang = "en";
  fill(
    place,
    !game
      ? menuScreen()
      : game === "Blast"
        ? blastScreen(view, signal)
        : levelsScreen(game, view, signal),
  );
}

/** @param {string} text */
function tell(text) {
  if (!isAsking()) ask("bitgym", [text], ["OK"]);
}

addEventListener("hashchange", () => show(false));
addEventListener("notice", (event) => tell(/** @type {CustomEvent<string>} */ (event).detail));
addEventListener("unhandledrejection", ({ reason }) => tell(reason.message));
// A game that is under way is recorded as the page goes, and begun anew if the page comes back.
addEventListener("pagehide", () => call("menu", { system: "en" }));
addEventListener("pageshow", ({ persisted }) => persisted && show(false));
show(true);
