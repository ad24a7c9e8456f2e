// The frame around the pages, and the way from an address to one.

import { fill, h } from "../dom.js";
import { get, listen } from "./api.js";
import { boardsPage } from "./boards.js";
import { episodesPage } from "./episodes.js";
import { levelsPage } from "./levels.js";
import { address, empty, failure, link } from "./parts.js";
import { runPage, runsPage } from "./runs.js";
import { upload, uploadsPage } from "./uploads.js";
import { watchPage } from "./watch.js";

/** @type {Map<string, [tab: string, draw: (context: import("./parts.js").Context) => Promise<Node[]>]>} */
const PAGES = new Map([
  ["episodes", ["Episodes", episodesPage]],
  ["runs", ["Runs", runsPage]],
  ["levels", ["Levels", levelsPage]],
  ["leaderboards", ["Leaderboards", boardsPage]],
  ["uploads", ["Uploads", uploadsPage]],
  ["watch", ["Episodes", watchPage]],
  ["run", ["Runs", runPage]],
]);

const tabs = [...PAGES].slice(0, 5).map(([page, [tab]]) => link(tab, page));
const news = h(
  "button",
  { className: "primary news", hidden: true, onclick: show },
  "Changed: show the latest",
);
const main = h("main");
/** How many pages have been asked for. One that arrives after the next was asked for is dropped. */
let visits = 0;
/** @type {(() => void)[]} */
const closers = [];

/** @returns {[page: string, query: Record<string, string>]} */
function place() {
  const [page, ...query] = location.hash.slice(2).split("?");
  return [page || "episodes", Object.fromEntries(new URLSearchParams(query.join("?")))];
}

async function show() {
  const [[page, query], visit] = [place(), ++visits];
  const [tab, draw] = PAGES.get(page) ?? ["", async () => [empty("There is no such page.")]];
  for (const close of closers.splice(0)) close();
  for (const own of tabs) own.setAttribute("aria-current", String(own.textContent === tab));
  news.hidden = true;
  main.ariaBusy = "true";
  /** @type {(close: () => void) => unknown} */
  const onLeave = (close) => (visit === visits ? closers.push(close) : queueMicrotask(close));
  const content = await get("summary")
    .then((summary) => draw({ query, summary, onLeave }))
    .catch((error) => [failure(error)]);
  if (visit !== visits) return;
  const focused = document.activeElement?.getAttribute("name");
  if (main.dataset.page !== page) scrollTo(0, 0);
  fill(main, content);
  if (focused)
    /** @type {HTMLElement | null} */ (main.querySelector(`[name="${focused}"]`))?.focus();
  [main.ariaBusy, main.dataset.page] = ["false", page];
  document.title = `${main.querySelector("h1")?.textContent ?? "Replays"} · bitgym`;
}

/** Curves and boards follow by themselves. A list that someone is reading stays until they ask. */
function onChange() {
  const [page] = place();
  const follows = ["run", "runs", "leaderboards"].includes(page) || main.querySelector(".empty");
  const isInUse =
    main.ariaBusy === "true" || document.activeElement?.matches("input, select") || scrollY > 400;
  if (follows && !isInUse) show();
  else news.hidden = page === "watch";
}

const brand = h(
  "a",
  { className: "brand", href: address("episodes") },
  h("img", { src: "icon.svg", alt: "" }),
  "bitgym",
);
document.body.append(
  h(
    "header",
    { className: "top" },
    brand,
    h("nav", { className: "tabs" }, tabs, h("a", { href: "play" }, "Play")),
  ),
  main,
  news,
);
addEventListener("hashchange", show);
addEventListener("refresh", show);
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  if (!event.dataTransfer?.files.length) return;
  location.assign(address("uploads"));
  upload([...event.dataTransfer.files]);
});
await show();
if (!main.querySelector(":scope > .failure")) listen(onChange);
