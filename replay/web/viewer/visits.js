// A cache of recent pages, so that Back shows a list as it was left.
//
// Fetching the list again would lose the reader's position, since training keeps adding rows.

/**
 * @typedef {object} Visit
 * @property {Node[]} content
 * @property {string} summaryJson the service's summary when the page was drawn
 * @property {number} scroll
 */

const MAX_VISITS = 20;
/** @type {Map<number, Visit>} */
const visits = new Map();

history.scrollRestoration = "manual";

/**
 * A number that names the current entry of the browser's history.
 * @returns {number}
 */
export function historyEntry() {
  if (!history.state?.entry) history.replaceState({ entry: Math.random() }, "");
  return history.state.entry;
}

/** @type {(entry: number, visit: Visit) => void} */
export function remember(entry, visit) {
  visits.delete(entry);
  visits.set(entry, visit);
  const [oldest] = visits.keys();
  if (visits.size > MAX_VISITS) visits.delete(oldest);
}

/** @type {(entry: number) => Visit | undefined} */
export const recall = (entry) => visits.get(entry);

export const forgetVisits = () => visits.clear();
