// Polling the service for added or deleted episodes.
//
// The pages poll, and do not use the service's event stream. A browser allows six connections to a
// host across all its tabs, so six streams would block every other request. Tabs could share one
// only through site storage or a secure context, and may have neither.

import { NoToken, send } from "./api.js";
import { token } from "./token.js";

const INTERVAL = 2000;
/** A request on a connection that has died, as after a laptop's sleep, must not end the polling. */
const TIMEOUT = 30_000;

/**
 * Fetches the summary again and again while this tab can be seen.
 * @param {(summary: import("./api.js").Summary) => void} onSummary
 * @returns {Promise<never>}
 */
export async function pollSummary(onSummary) {
  /** @type {string | null | undefined} a rejected token, which is not retried */
  let refused;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, INTERVAL));
    const sent = token();
    if (document.hidden || sent === refused) continue;
    const init = { unattended: true, signal: AbortSignal.timeout(TIMEOUT) };
    // Other errors are ignored here. The next page load reports them.
    await send("summary", init).then(onSummary, (error) => {
      if (error instanceof NoToken) refused = sent;
    });
  }
}
