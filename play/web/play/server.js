// The start of the page that a server has at `/play`. Its calls go to that server.

import { NoAnswer, send } from "../viewer/api.js";
import { browserStorage } from "../viewer/storage.js";
import { start } from "./main.js";

/** The milliseconds before a call is sent again, and after which one counts as lost. */
const RETRY_PAUSE = 700;
const PATIENCE = 15_000;

/** @type {() => string} */
const newId = () =>
  [...crypto.getRandomValues(new Uint8Array(16))]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("");

const page = newId();
const browser = browserStorage.get("bitgym-browser") ?? newId();
browserStorage.set("bitgym-browser", browser);
let [number, hasAnswered] = [0, false];

/** @param {boolean} isOffline */
function setOffline(isOffline) {
  if (backend.isOffline === isOffline) return;
  backend.isOffline = isOffline;
  dispatchEvent(new Event("connection"));
}

/** @type {import("./api.js").Backend} */
const backend = {
  hasService: true,
  isOffline: false,

  // The server knows a call by its number, so one that is sent twice is played once.
  async send(call) {
    const body = JSON.stringify({ ...call, page, browser, number: ++number });
    // Only a small request may outlive its page, and only the last one, for the menu, has to.
    const keepalive = call.do === "menu";
    for (;;) {
      try {
        const patience = call.base64 || call.text ? undefined : PATIENCE;
        const answer = await send("../../play/call", { method: "POST", body, keepalive, patience });
        setOffline(false);
        hasAnswered = true;
        return answer;
      } catch (error) {
        // With no screen yet, the page shows the error itself.
        setOffline(error instanceof NoAnswer && hasAnswered);
        if (!backend.isOffline) throw error;
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE));
    }
  },
};

start(backend);
