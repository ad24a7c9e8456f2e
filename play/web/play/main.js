// The routing from an address to a screen. An address is `#Game/mode`, and then maybe a level's
// number or code, and `agent` to have the trained agent play.

import { fill, h } from "../dom.js";
import { call, connection, menu, translate } from "./api.js";
import { BlastScreen } from "./blast/screen.js";
import { ask } from "./dialogs.js";
import { EditorScreen } from "./editor.js";
import { homeScreen, levelList } from "./home.js";
import { LevelsScreen } from "./levels.js";

const LANGUAGES = ["en", "de", "es"];
const root = h("div");
const banner = h("p", { className: "connection", role: "alert", hidden: true });
/** Aborted when the screen changes, which ends the old one's timers and listeners. */
let screenLife = new AbortController();

/** @type {(tags: readonly string[]) => string | undefined} */
const knownLanguage = (tags) =>
  tags.map((tag) => tag.slice(0, 2).toLowerCase()).find((own) => LANGUAGES.includes(own));

/** @returns {{entry?: import("./api.js").MenuEntry, mode: string, level?: string, byAgent: boolean}} */
function route() {
  const [name, mode = "", ...rest] = location.hash.slice(1).split("/");
  const entry = menu.games.find(({ game }) => game.toLowerCase() === name.toLowerCase());
  const level = rest.find((part) => part && part !== "agent");
  return { entry, mode: mode.toLowerCase(), level, byAgent: [mode, ...rest].includes("agent") };
}

/** @returns {Record<string, unknown> | undefined} the call that opens the address's screen */
function opening() {
  const { entry, mode, level } = route();
  if (!entry || mode === "levels") return undefined;
  const resumes = history.state === "opened";
  return { do: mode === "edit" ? "edit" : "start", game: entry.game, mode, level, resumes };
}

/**
 * @param {boolean} isFirst
 * @param {AbortSignal} signal
 */
async function draw(isFirst, signal) {
  const chosen = knownLanguage([new URLSearchParams(location.search).get("lang") ?? ""]);
  const system = knownLanguage(navigator.languages) ?? "en";
  Object.assign(menu, await call("menu", { chosen, system }));
  if (signal.aborted) return;
  if (isFirst && menu.given && !location.hash)
    history.replaceState(null, "", `#${menu.given}/given`);
  const [{ entry, byAgent }, request] = [route(), opening()];
  const view = request && (await call("start", request));
  if (signal.aborted) return;
  history.replaceState("opened", "");
  document.documentElement.lang = menu.language;
  document.title = entry ? `${entry.game} · bitgym` : "bitgym";
  if (!entry) return fill(root, homeScreen(signal));
  if (!view) return fill(root, levelList(entry));
  if (view.screen === "editor") return fill(root, new EditorScreen(entry, view, signal).element);
  const screen = new (view.screen === "blast" ? BlastScreen : LevelsScreen)(entry, view, signal);
  fill(root, screen.element);
  if (byAgent) screen.toggleBot("pretrained");
}

/** @param {boolean} isFirst */
function show(isFirst) {
  screenLife.abort();
  for (const dialog of document.querySelectorAll("dialog:not(.token)")) dialog.remove();
  const { signal } = (screenLife = new AbortController());
  draw(isFirst, signal).catch((error) => {
    if (signal.aborted) return;
    // The messages themselves may be what has failed to come.
    const { try_again: again = "Try again", menu: back = "Menu" } = menu.messages;
    const actions = h(
      "p",
      { className: "bar" },
      h("button", { onclick: () => show(isFirst) }, again),
      h("a", { className: "button", href: "#" }, back),
    );
    const cause = h("p", { className: "failure", role: "alert" }, error.message);
    fill(root, h("main", {}, cause, actions));
  });
}

/** @param {string} text */
function showNotice(text) {
  const [first, ...rest] = text.split("\n");
  const isShown = [...document.querySelectorAll("dialog p")].some((it) => it.textContent === first);
  const details = rest.length > 0 && h("pre", {}, rest.join("\n"));
  if (!isShown) ask("bitgym", [first, details], [menu.messages.ok ?? "OK"]);
}

/** @param {import("./api.js").Backend} backend */
export function start(backend) {
  Object.assign(connection, { backend, reopening: opening });
  document.body.append(root, banner);
  addEventListener("hashchange", () => show(false));
  addEventListener("redraw", () => show(false));
  addEventListener("notice", (event) =>
    showNotice(/** @type {CustomEvent<string>} */ (event).detail),
  );
  addEventListener("unhandledrejection", ({ reason }) => showNotice(reason.message));
  addEventListener("connection", () =>
    Object.assign(banner, { hidden: !backend.isOffline, textContent: translate("offline") }),
  );
  // A held Enter would press whatever button comes up next.
  addEventListener("keydown", (key) => key.repeat && key.key === "Enter" && key.preventDefault());
  // The call for the menu saves and records a game that is under way.
  addEventListener("pagehide", () => call("menu", { system: "en" }));
  addEventListener("pageshow", ({ persisted }) => persisted && show(false));
  show(true);
}
