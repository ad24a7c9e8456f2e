// The pages that were last seen, so that Back finds a list as it was left.
//
// Fetching a list again would not do: during training, its rows move down all the time.

/**
 * @typedef {object} Visit
 * @property {Node[]} content
 * @property {string} drawnFrom what the service held when it was drawn
 * @property {number} scroll
 */

const MOST_VISITS = 20;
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
  if (visits.size > MOST_VISITS) visits.delete(oldest);
}

/** @type {(entry: number) => Visit | undefined} */
export const recall = (entry) => visits.get(entry);

export const forgetVisits = () => visits.clear();
