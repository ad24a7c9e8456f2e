// Measures the static site in Chromium, as a phone with its CPU slowed four times.
// Run `make site node_modules/installed`, and then `node benches/site.js`.

import { join } from "node:path";
import { chromium } from "playwright-core";
import { PHONE, findChromium, host } from "../tests/web/playing.js";

const site = await host(join(process.env.CARGO_TARGET_DIR ?? "target", "site"));
const browser = await chromium.launch({ executablePath: findChromium() });
const page = await browser.newPage({ ...PHONE, deviceScaleFactor: 2 });
const devTools = await page.context().newCDPSession(page);
await devTools.send("Emulation.setCPUThrottlingRate", { rate: 4 });

/** @param {string} hash */
async function visit(hash) {
  await page.goto(`${site.url}#${hash}`);
  await page.waitForFunction(() => history.state === "opened");
  await page.waitForTimeout(3000);
}

/**
 * The milliseconds of each frame, from a key until `milliseconds` later.
 * @param {string} key
 * @param {number} milliseconds
 * @returns {Promise<number[]>}
 */
async function framesAfter(key, milliseconds) {
  const watching = page.evaluate(async (milliseconds) => {
    const times = [await new Promise(requestAnimationFrame)];
    while (times.at(-1) - times[0] < milliseconds)
      times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, i) => time - times[i]);
  }, milliseconds);
  await page.waitForTimeout(50);
  await page.keyboard.press(key);
  return watching;
}

/** @type {(gaps: number[]) => string} */
function summary(gaps) {
  const rate = (1000 * gaps.length) / gaps.reduce((sum, gap) => sum + gap);
  return `${rate.toFixed(1)} frames a second, the longest ${Math.max(...gaps).toFixed(0)} ms`;
}

await visit("");
await visit("Sokoban/campaign/12");
const bytes = site.sent.reduce((sum, [, size]) => sum + size, 0);
console.log(`before the first move: ${Math.round(bytes / 1000)} kB`);

// The first move starts the download of everything else.
await page.keyboard.press("u");
await page.waitForTimeout(5000);
console.log(`a hint: ${summary(await framesAfter("h", 1500))}`);

await visit("Sokoban/campaign/2");
let shown = 0;
for (const key of "ws".repeat(10)) {
  const watching = page.evaluate(async () => {
    const canvas = document.querySelector("canvas.board");
    const before = canvas.toDataURL();
    const pressed = await new Promise((done) => addEventListener("keydown", done, { once: true }));
    await new Promise(requestAnimationFrame);
    const delay = performance.now() - pressed.timeStamp;
    return canvas.toDataURL() !== before && delay < 34;
  });
  await page.waitForTimeout(200);
  await page.keyboard.press(key);
  shown += await watching;
  await page.waitForTimeout(300);
}
console.log(`keys that show on the next frame: ${shown} of 20`);

await visit("Blast/classic");
// The first key starts the sound.
await page.keyboard.press("x");
await page.waitForTimeout(1000);
console.log(
  `Blast, a first move that clears the board: ${summary(await framesAfter("Enter", 1000))}`,
);
const clears = [];
for (let moves = 0; clears.length < 10 && moves < 60; moves++) {
  await page.keyboard.press("h");
  await page.waitForTimeout(600);
  const score = async () => Number((await page.textContent(".score")).replaceAll(",", ""));
  const [before, gaps] = [await score(), await framesAfter("Enter", 1000)];
  // A piece scores at most 25 points by itself.
  if ((await score()) > before + 25) clears.push(gaps);
}
console.log(`Blast, ${clears.length} later clears: ${summary(clears.flat())}`);
await browser.close();
