// The page that `replay render` writes, with its playbacks inside.

import { fill, h } from "./dom.js";
import { Player } from "./player.js";

/** @type {{together: number, playbacks: import("./playback.js").Playback[]}} */
const { together, playbacks } = JSON.parse(document.getElementById("playbacks")?.textContent ?? "");
const groups = Array.from({ length: Math.ceil(playbacks.length / together) }, (_, i) =>
  playbacks.slice(i * together, (i + 1) * together),
);
const choices = groups.map(([{ about }]) =>
  h("option", {}, `#${about.episode} ${about.level}: ${about.status}`),
);
const picker = h(
  "select",
  { "aria-label": "Episode", hidden: groups.length < 2, onchange: begin },
  choices,
);
const container = h("main");
/** @type {Player | undefined} */
let player;

function begin() {
  player?.close();
  player = new Player(groups[picker.selectedIndex]);
  fill(container, player.element);
  picker.blur();
  if (!matchMedia("(prefers-reduced-motion)").matches) player.toggle();
}

document.title = `${playbacks[0].about.level} · bitgym replay`;
document.body.append(h("header", {}, h("h1", {}, "bitgym replay"), picker), container);
begin();
