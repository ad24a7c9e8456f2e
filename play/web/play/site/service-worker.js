// Keeps the site on the device. A new version is stored beside the old one, and takes over only when
// every page of the old one has closed, so that an update never interrupts a game.

/**
 * `scripts/build_site.py` writes this in. `shell` is what a page needs to start. `data` is the pools, the
 * networks and the full module, whose names have their content's hash.
 * @type {{version: string, shell: string[], data: string[]}}
 */
const FILES = JSON.parse("{{files}}");

// TypeScript cannot have the types of a page and of a service worker in one program.
const worker = /** @type {any} */ (self);
const PREFIX = `bitgym ${worker.registration.scope} `;
const [SHELL, DATA] = [PREFIX + FILES.version, `${PREFIX}data`];
/** @type {(path: string) => string} */
const address = (path) => new URL(path, worker.registration.scope).href;
const DATA_ADDRESSES = FILES.data.map(address);

/**
 * @param {string} url
 * @returns {Promise<Response>}
 */
async function fetchData(url) {
  const cache = await caches.open(DATA);
  const stored = await cache.match(url, { ignoreVary: true });
  if (stored) return stored;
  const response = await fetch(url);
  // A full device only keeps the file from working offline.
  if (response.ok) await cache.put(url, response.clone()).catch(() => {});
  return response;
}

async function cacheData() {
  for (const url of DATA_ADDRESSES) await fetchData(url);
}

async function install() {
  // The page has just fetched these files, and those in a folder of this version never change.
  const requests = FILES.shell.map(
    (path) =>
      new Request(path, { cache: path.includes(FILES.version) ? "force-cache" : "no-cache" }),
  );
  const cache = await caches.open(SHELL);
  await cache.addAll(requests);
  if (!(await (await cache.match("./"))?.text())?.includes(FILES.version))
    throw new Error("the host is between two versions");
  // What worked offline before an update must do so after it.
  if (worker.registration.active) await cacheData();
}

async function activate() {
  for (const name of await caches.keys())
    if (name.startsWith(PREFIX) && ![SHELL, DATA].includes(name)) await caches.delete(name);
  const data = await caches.open(DATA);
  for (const { url } of await data.keys())
    if (!DATA_ADDRESSES.includes(url)) await data.delete(url);
  await worker.clients.claim();
}

/**
 * @param {Request} request
 * @returns {Promise<Response>}
 */
async function respond(request) {
  if (DATA_ADDRESSES.includes(request.url)) return fetchData(request.url);
  const url = request.url.split(/[?#]/)[0].replace(/index\.html$/, "");
  return (await caches.match(url, { cacheName: SHELL, ignoreVary: true })) ?? fetch(request);
}

for (const [type, work] of Object.entries({ install, activate, message: cacheData }))
  worker.addEventListener(type, (/** @type {any} */ event) => event.waitUntil(work()));
worker.addEventListener("fetch", (/** @type {any} */ event) => {
  if (event.request.method === "GET") event.respondWith(respond(event.request));
});
