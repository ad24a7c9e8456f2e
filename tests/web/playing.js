// Fingers, keys and a static host, for the tests of the games' pages and for their benchmark.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";

export const PHONE = {
  viewport: { width: 390, height: 800 },
  hasTouch: true,
  isMobile: true,
  reducedMotion: "no-preference",
};

export const findChromium = () =>
  process.env.CHROMIUM ??
  execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();

export async function press(page, keys) {
  for (const key of keys) await page.keyboard.press(key);
}

export const frames = (page) =>
  page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );

/** Gives a function that sends a touch event. Each of its points is `[x, y, finger]`. */
export async function fingers(page) {
  const chromium = await page.context().newCDPSession(page);
  return (type, ...points) =>
    chromium.send("Input.dispatchTouchEvent", {
      type: `touch${type}`,
      touchPoints: points.map(([x, y, id = 0]) => ({ x, y, id })),
    });
}

/** Presses a finger down at the first point, and lifts it at the last. */
export async function touch(page, ...points) {
  const send = await fingers(page);
  for (const [i, point] of points.entries()) await send(i ? "Move" : "Start", point);
  await send("End");
}

/** Gives a function from a place on a board of this size, in cells, to the page's pixels. */
export async function grid(page, [width, height]) {
  await frames(page);
  const box = await page.locator("canvas.board").boundingBox();
  const side = Math.min(box.width / width, box.height / height, 76);
  return (x, y) => [
    box.x + box.width / 2 + side * (x - width / 2),
    box.y + box.height / 2 + side * (y - height / 2),
  ];
}

/** The same for Blast, with the middle of each slot of its tray. */
export async function blastGrid(page) {
  await frames(page);
  const { width, height } = await page.locator("canvas.board").boundingBox();
  const isWide = width / 11.7 > height / 12;
  const pixel = await grid(page, isWide ? [11.7, 9.3] : [8.4, 12]);
  const at = (x, y) => pixel(x + 0.2, y + 0.2);
  const tray = [4 / 3, 4, 20 / 3].map((along) => (isWide ? at(9.95, along) : at(along, 10.45)));
  return { at, tray };
}

const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/**
 * A plain static host on loopback, with the site under a sub-path. `sent` has the compressed size of
 * each answer, `folder` may be changed, `files` go before those in it, and `isDown` cuts it off.
 */
export async function host(folder) {
  const site = { folder, sent: [], files: {}, isDown: false };
  site.server = createServer(({ url, headers }, answer) => {
    const name = url.match(/^\/some\/where\/([^?]*)/)?.[1].replace(/^$/, "index.html");
    if (site.isDown) return answer.destroy();
    const path = name && join(site.folder, name);
    const content = site.files[name] ?? (path && existsSync(path) && readFileSync(path));
    if (!content) return answer.writeHead(404).end();
    const body = gzipSync(content);
    const ETag = `"${body.subarray(-8).toString("hex")}"`;
    if (headers["if-none-match"] === ETag) return answer.writeHead(304).end();
    site.sent.push([name, body.length]);
    const type = TYPES[extname(name)] ?? "application/octet-stream";
    answer.writeHead(200, { "Content-Type": type, "Content-Encoding": "gzip", ETag }).end(body);
  });
  await once(site.server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(site, { url: `http://127.0.0.1:${site.server.address().port}/some/where/` });
}
