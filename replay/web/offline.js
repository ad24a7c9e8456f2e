// The page that `replay render` writes, with its films inside.

import { fill, h } from "./dom.js";
import { Player } from "./player.js";

/** @type {{together: number, films: import("./film.js").Film[]}} */
const { together, films } = JSON.parse(document.getElementById("films")?.textContent ?? "");
const acts = Array.from({ length: Math.ceil(films.length / together) }, (_, i) =>
  films.slice(i * together, (i + 1) * together),
);
const choices = acts.map(([{ about }]) =>
  h("option", {}, `#${about.episode} ${about.level}: ${about.status}`),
);
const picker = h(
  "select",
  { "aria-label": "Episode", hidden: acts.length < 2, onchange: begin },
  choices,
);
const place = h("main");
/** @type {Player | undefined} */
let player;

function begin() {
  player?.close();
  player = new Player(acts[picker.selectedIndex]);
  fill(place, player.element);
  picker.blur();
  if (!matchMedia("(prefers-reduced-motion)").matches) player.toggle();
}

document.title = `${films[0].about.level} · bitgym replay`;
document.body.append(h("header", {}, h("h1", {}, "bitgym replay"), picker), place);
begin();
