// The first page, and the list of a campaign's levels.

import { h } from "../dom.js";
import { css } from "../paint.js";
import { browserStorage } from "../viewer/storage.js";
import { NAME_KEY, call, connection, menu, translate } from "./api.js";
import { stars } from "./bars.js";
import { confirm, followFullscreen, options } from "./dialogs.js";
import { download, onDrop, pickFile, toText } from "./files.js";
import { showReplay, showSample } from "./film.js";

/** @typedef {import("./api.js").MenuEntry} MenuEntry */

const ICON = new URL("../icon.svg", import.meta.url).href;

/** @type {(href: string, content: import("../dom.js").Child[], className?: string) => HTMLElement} */
const link = (href, content, className = "") =>
  h("a", { className: `button ${className}`, href, onclick: followFullscreen }, content);

/**
 * @param {MenuEntry} entry
 * @param {HTMLElement} sample
 * @returns {HTMLElement}
 */
function card({ game, tagline, color, modes, progress, stars, has_editor, has_agent }, sample) {
  const ways = modes.map(({ mode, label }, i) =>
    link(`#${game}/${mode}`, [label], i ? "" : "primary"),
  );
  const others = [
    stars.length > 0 && link(`#${game}/levels`, [translate("levels")], "quiet"),
    has_agent && link(`#${game}/agent`, [translate("watch_agent")], "quiet"),
    has_editor && link(`#${game}/edit`, [translate("editor")], "quiet"),
  ];
  const notes = modes.map(({ label, note }) => note && h("li", {}, h("b", {}, label), `: ${note}`));
  const element = h(
    "section",
    { className: "card padded" },
    sample,
    h("h2", {}, game, h("small", { className: "dim" }, progress)),
    h("p", {}, tagline),
    h("div", { className: "actions" }, ways),
    h("ul", { className: "dim" }, notes),
    h("div", { className: "actions" }, others),
  );
  element.style.setProperty("--accent", css(color));
  return element;
}

/** @param {File} file */
async function importSaves(file) {
  const text = await toText(file, 1);
  if (!(await confirm(translate("import"), translate("import_question")))) return;
  await call("import", { text });
  dispatchEvent(new Event("redraw"));
}

/** @returns {HTMLElement} */
function header() {
  const brand = h(
    "a",
    { className: "brand", href: "#" },
    h("img", { src: ICON, alt: "" }),
    "bitgym",
  );
  const links = connection.backend.hasService && [
    h("a", { href: "./" }, translate("replays")),
    h("a", { href: "./#/leaderboards" }, translate("leaderboards")),
  ];
  const settings = h("button", { onclick: options }, translate("options"));
  return h(
    "header",
    { className: "top" },
    brand,
    links && h("nav", { className: "tabs" }, links),
    settings,
  );
}

/**
 * @param {AbortSignal} signal
 * @returns {HTMLElement[]}
 */
export function homeScreen(signal) {
  const samples = menu.games.map(({ game, modes }) =>
    h("a", { className: "sample", href: `#${game}/${modes[0].mode}`, tabIndex: -1 }),
  );
  (async () => {
    for (const [i, { game }] of menu.games.entries())
      if (!signal.aborted) await showSample(game, samples[i], signal).catch(() => {});
  })();
  onDrop((file) => (file.name.endsWith(".json") ? importSaves : showReplay)(file), signal);

  const name = h("input", { value: browserStorage.get(NAME_KEY) ?? "", maxLength: 40 });
  name.oninput = () => browserStorage.set(NAME_KEY, name.value);
  const tools = Object.entries({
    open_replay: async () => showReplay(await pickFile()),
    export: async () => download("bitgym-saves.json", (await call("export")).text),
    import: async () => importSaves(await pickFile()),
  }).map(([key, onclick]) => h("button", { onclick }, translate(key)));
  const cards = menu.games.map((entry, i) => card(entry, samples[i]));
  const parts = [
    h("p", { className: "dim" }, translate("intro")),
    h("div", { className: "games" }, cards),
    h("div", { className: "actions" }, tools),
    h("p", { className: "dim keys" }, translate("drop_note")),
    h("label", { className: "dim actions" }, translate("name_label"), name),
  ];
  return [header(), h("main", { className: "home" }, parts)];
}

/**
 * @param {MenuEntry} entry
 * @returns {HTMLElement[]}
 */
export function levelList({ game, progress, stars: all }) {
  const levels = all.map((count, i) => link(`#${game}/campaign/${i + 1}`, [i + 1, stars(count)]));
  const parts = [
    h("div", { className: "heading" }, h("h1", {}, game), progress),
    h("div", { className: "level-list" }, levels),
    h("p", { className: "dim" }, translate("stars_help")),
    h("p", {}, link("#", [translate("menu")])),
  ];
  return [header(), h("main", { className: "home" }, parts)];
}
