// Choosing and telling apart the dots of a chart, on curves that the tests make up.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { browse, serve, settled } from "./rig.js";

const [url, open] = [await serve(), await browse()];
const body = readFileSync("tests/fixtures/runs.bgr");
await fetch(`${url}/api/v1/replays`, { method: "POST", body });
const run = await (await fetch(`${url}/api/v1/runs/second`)).json();

/** Each curve is a split, tags, and pairs of a training step and a win rate. */
async function chartOf(curves, options) {
  const [model] = run.curves;
  const made = curves.map(([split, tags, pairs], setup) => ({
    ...model,
    tags,
    training: split === "train",
    options: { split },
    points: pairs.map(([step, win_rate]) => {
      const steps = { min_step: step, max_step: step };
      return { ...model.points[0], ...steps, win_rate, filter: { setup, ...steps } };
    }),
  }));
  const page = await open("about:blank", options);
  await page.route("**/runs/second", (route) => route.fulfill({ json: { ...run, curves: made } }));
  await page.goto(`${url}/#/run?id=second`);
  await settled(page);
  return page;
}

const lastDot = (page, line) => page.locator(".chart g").nth(line).locator("a").last();
const isChosen = (page, line) => lastDot(page, line).and(page.locator(".chosen")).waitFor();
// prettier-ignore
const CROWDED = [
  ["train", [], [[1000, 0.1], [9000, 0.8]]],
  ["test", [], [[5000, 0.4], [9000, 0.8]]],
  ["train", ["near"], [[1000, 0.2], [9000, 0.785]]],
  ["train", ["same"], [[1000, 0.3], [9000, 0.8]]],
];

for (const input of ["mouse", "touch"]) {
  test(`${input} chooses the nearest dot, and those that it hides have links`, async () => {
    const page = await chartOf(CROWDED, { hasTouch: input === "touch" });
    for (const line of [0, 2, 1]) {
      const { x, y, width, height } = await lastDot(page, line).boundingBox();
      const place = [x + width / 2, y + height / 2 - (line === 1 ? 8 : 0)];
      await (input === "touch" ? page.touchscreen.tap(...place) : page.mouse.click(...place));
      await isChosen(page, line);
    }
    assert.equal(await page.locator(".overlapping a").count(), 4);
    await page.locator(".overlapping a", { hasText: "same" }).click();
    await isChosen(page, 3);
    assert.deepEqual(page.errors, []);
  });
}

test("low win rates have an axis, and each of a player's curves has its own look", async () => {
  const curves = Array.from({ length: 16 }, (_, i) => ["test", [`t${i}`], [[9000, 0.0003 * i]]]);
  const page = await chartOf(curves);
  const axis = await page.locator('.chart text[text-anchor="end"]').allTextContents();
  assert.deepEqual(axis, ["0%", "0.1%", "0.2%", "0.3%", "0.4%", "0.5%"]);
  const looks = (where) =>
    page
      .locator(`${where} .mark`)
      .evaluateAll((all) =>
        all.map((it) => it.getAttribute("d") + getComputedStyle(it).strokeDasharray),
      );
  assert.equal(new Set(await looks(".chart")).size, 16);
  assert.deepEqual(await looks(".legend"), await looks(".chart"));
});
