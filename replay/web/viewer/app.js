// The viewer's layout, and the router that maps a URL to a page.

import { fill, h } from "../dom.js";
import { get } from "./api.js";
import { boardsPage } from "./boards.js";
import { comparePage } from "./compare.js";
import { episodesPage } from "./episodes.js";
import { levelsPage } from "./levels.js";
import { address, empty, failure, link, retryButton } from "./parts.js";
import { pollSummary } from "./poll.js";
import { runPage, runsPage } from "./runs.js";
import { upload, uploadsPage } from "./uploads.js";
import { forgetVisits, historyEntry, recall, remember } from "./visits.js";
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
  ["compare", ["Runs", comparePage]],
]);

const tabs = [...PAGES].slice(0, 5).map(([page, [tab]]) => link(tab, page));
const refreshButton = h(
  "button",
  { className: "primary news", hidden: true, onclick: () => show().then(() => scrollTo(0, 0)) },
  "Changed: show the latest",
);
const main = h("main");
/** The result of a deletion. It stays until the user leaves the page that follows it. */
const notice = h("p", { className: "notice", role: "status", hidden: true });
/** Counts navigations, so that a page that finishes loading after a newer one began is dropped. */
let visits = 0;
/** @type {(() => void)[]} */
const closers = [];
/** The service's summary when the page was drawn. A different summary means that data changed. */
let summaryJson = "";
/**
 * The history entry of the page that is shown, if it can be cached for the Back button.
 * @type {number | undefined}
 */
let shownEntry;

/** @returns {[page: string, query: Record<string, string>]} */
function currentRoute() {
  const [page, ...query] = location.hash.slice(2).split("?");
  return [page || "episodes", Object.fromEntries(new URLSearchParams(query.join("?")))];
}

/** @param {import("./visits.js").Visit} [earlier] is shown in place of a new page */
async function show(earlier) {
  const [[page, query], visit] = [currentRoute(), ++visits];
  const [tab, draw] = PAGES.get(page) ?? ["", async () => [empty("There is no such page.")]];
  for (const close of closers.splice(0)) close();
  for (const own of tabs) own.setAttribute("aria-current", String(own.textContent === tab));
  [refreshButton.hidden, main.ariaBusy, shownEntry] = [true, "true", undefined];
  /** @type {(close: () => void) => unknown} */
  const onLeave = (close) => (visit === visits ? closers.push(close) : queueMicrotask(close));
  const drawn = earlier ?? (await drawAnew((summary) => draw({ query, summary, onLeave })));
  if (visit !== visits) return;
  const focused = document.activeElement?.getAttribute("name");
  fill(main, drawn.content);
  // A cached page still shows the filter change by which it was left, so its form is reset.
  if (earlier) main.querySelector("form")?.reset();
  if (earlier || main.dataset.page !== page) scrollTo(0, drawn.scroll);
  if (focused)
    /** @type {HTMLElement | null} */ (main.querySelector(`[name="${focused}"]`))?.focus();
  [main.ariaBusy, main.dataset.page, summaryJson] = ["false", page, drawn.summaryJson];
  // A page with cleanup handlers, such as the player, cannot be cached.
  if (!closers.length && !main.querySelector(".failure")) shownEntry = historyEntry();
  document.title = `${main.querySelector("h1")?.textContent ?? "Replays"} · bitgym`;
}

/**
 * @param {(summary: import("./api.js").Summary) => Promise<Node[]>} draw
 * @returns {Promise<import("./visits.js").Visit>}
 */
async function drawAnew(draw) {
  let summaryJson = "";
  const content = await get("summary")
    .then((summary) => {
      summaryJson = JSON.stringify(summary);
      return draw(summary);
    })
    .catch((error) => [failure(error), retryButton(error, () => show())]);
  return { content, summaryJson, scroll: 0 };
}

/** Curves and leaderboards refresh by themselves. A list only offers to, as it may be in use. */
function onChange() {
  const [page] = currentRoute();
  const follows =
    ["run", "runs", "compare", "leaderboards"].includes(page) ||
    main.querySelector(".empty") ||
    !summaryJson;
  const isInUse = document.activeElement?.matches("input, select") || scrollY > 400;
  if (follows && !isInUse) show();
  else refreshButton.hidden = page === "watch";
}

const brand = h(
  "a",
  { className: "brand", href: address("episodes") },
  h("img", { src: "icon.svg", alt: "" }),
  "bitgym",
);
const nav = h("nav", { className: "tabs" }, tabs, h("a", { href: "play" }, "Play"));
document.body.append(h("header", { className: "top" }, brand, nav), notice, main, refreshButton);
addEventListener("hashchange", () => {
  notice.hidden ||= notice.dataset.address !== location.hash;
  if (shownEntry)
    remember(shownEntry, { content: [...main.childNodes], summaryJson, scroll: scrollY });
  show(recall(historyEntry()));
});
// This tab has added or deleted episodes, so every cached page is stale.
addEventListener("refresh", (event) => {
  const { detail } = /** @type {CustomEvent<string | null>} */ (event);
  [notice.textContent, notice.hidden, notice.dataset.address] = [detail, !detail, location.hash];
  forgetVisits();
  show();
});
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
show();
pollSummary((summary) => {
  if (JSON.stringify(summary) !== summaryJson && main.ariaBusy !== "true") onChange();
});
