// The start of the static site. Its calls go to WebAssembly in the page, and its saves stay here.

import { browserStorage } from "../../viewer/storage.js";
import { translate } from "../api.js";
import { start } from "../main.js";
import { Jobs } from "./jobs.js";
import { Module, NotDownloaded } from "./module.js";

/** Several sites may share one origin, and so one storage. */
const SAVES = `bitgym-save ${new URL(".", location.href).pathname}`;
const MOVES = ["key", "place"];

/** @type {(name: string) => Promise<Response>} */
const fetchOwn = (name) => fetch(new URL(`../../${name}`, import.meta.url));

/** @returns {Promise<Module>} */
async function load() {
  const [code, paths] = await Promise.all([
    // Streaming would need the host to know the content type of WebAssembly.
    fetchOwn("bitgym.wasm").then(async (file) => WebAssembly.compile(await file.arrayBuffer())),
    fetchOwn("data.json").then((file) => file.json()),
  ]);
  // Without a service worker, as on a page that is not served securely, the site still works online.
  navigator.serviceWorker?.register("service-worker.js").catch(() => {});
  const addresses = Object.fromEntries(
    Object.entries(paths).map(([path, own]) => [path, new URL(own, location.href).href]),
  );
  const jobs = new Jobs({ code, addresses }, (id, answer) =>
    module.call("take_answer", `[${id},${answer}]`, () => {}),
  );
  /** @type {Module} */
  const module = new Module(code, addresses, {
    startJob: (id, job) => jobs.start(id, job),
    cancelJob: (id) => jobs.cancel(id),
    onLoss: () => jobs.cancelAll(),
    readSave: (name) => browserStorage.get(SAVES + name),
    writeSave(name, text) {
      try {
        if (text === null) localStorage.removeItem(SAVES + name);
        else localStorage.setItem(SAVES + name, text);
      } catch (error) {
        return /** @type {Error} */ (error).message;
      }
    },
  });
  return module;
}

let hasAskedForAll = false;

/** Has the service worker fetch the pools and networks, so that everything works offline. */
async function cacheAll() {
  if (hasAskedForAll) return;
  hasAskedForAll = true;
  (await navigator.serviceWorker?.ready)?.active?.postMessage("cache all");
}

/** @type {Promise<Module> | undefined} */
let loading;

start({
  hasService: false,
  isOffline: false,
  async send(call) {
    /** @type {import("./module.js").Answer} */
    let answer = {};
    try {
      const module = await (loading ??= load().catch((error) => {
        loading = undefined;
        throw error;
      }));
      await module.run("call", JSON.stringify(call), (text) => (answer = JSON.parse(text)));
    } catch (error) {
      throw error instanceof NotDownloaded ? new Error(translate("not_downloaded")) : error;
    }
    if (MOVES.includes(String(call.do))) cacheAll();
    if (answer.Err) throw new Error(answer.Err);
    return answer.Ok;
  },
});

document.addEventListener("visibilitychange", cacheAll);
addEventListener("online", () => (hasAskedForAll = false));
addEventListener("appinstalled", () => [cacheAll(), navigator.storage?.persist?.()]);
