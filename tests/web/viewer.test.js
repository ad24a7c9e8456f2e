// The viewer and the offline page, in real Chromium.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { bitgym, browse, folder, serve } from "./rig.js";

const MARKUP = '<script>window.broken=1</script><img src=x onerror="window.broken=1">';
const [url, open] = [await serve(), await browse()];
writeFileSync(join(folder, "token"), "s3cret");
const privateUrl = await serve("--token-file", "token", "--private");
bitgym(
  "eval lava --agent random --episodes 200 --record random.bgr --run",
  MARKUP,
  "--tag",
  MARKUP,
  "--player",
  MARKUP,
);
bitgym("eval lava --agent solver --record solver.bgr --run", MARKUP);

const settled = (page) => page.waitForSelector('main[aria-busy="false"]');
const boards = (page) => page.$$eval("canvas", (all) => all.map((canvas) => canvas.toDataURL()));
const cells = (page, column) => page.locator(`tbody td:nth-child(${column})`).allTextContents();
const showsStep = (page, step) =>
  page.locator(".controls output", { hasText: new RegExp(`^${step} /`) }).waitFor();

test("files are uploaded by dropping or choosing them, and a bad one is refused", async () => {
  const page = await open(url);
  await page.getByText("No episodes yet").waitFor();
  await page.evaluate(
    (bytes) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([new Uint8Array(bytes)], "random.bgr"));
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
    },
    [...readFileSync(join(folder, "random.bgr"))],
  );
  await page.getByText("is verified and stored: 200 episodes").waitFor();
  await page.locator("tbody tr").waitFor();
  await page.setInputFiles("input[type=file]", [join(folder, "token"), join(folder, "solver.bgr")]);
  await page.getByText("not a bitgym replay file").waitFor();
  await page.getByText("1,000 episodes, on a leaderboard").waitFor();
  assert.deepEqual(page.errors, []);
});

test("filters, orders and further pages", async () => {
  const page = await open(url);
  for (const [name, value] of [
    ["player", MARKUP],
    ["outcome", "won"],
    ["by", "excess desc"],
  ]) {
    await Promise.all([
      page.waitForResponse(/episodes\?/),
      page.selectOption(`[name=${name}]`, value),
    ]);
    await settled(page);
  }
  const over = (await cells(page, 8)).map(Number);
  assert.deepEqual(new Set(await cells(page, 6)), new Set(["Won"]));
  assert.ok(over[0] > 0 && over.every((steps, i) => i === 0 || steps <= over[i - 1]));
  await page.getByRole("link", { name: "Episodes" }).click();
  await page.getByRole("button", { name: "Show more" }).click();
  await page.locator("tbody tr").nth(99).waitFor();
});

test("scrubbing, keys, and a link that opens the same frame", async () => {
  const page = await open(`${url}/#/watch?id=201`);
  await showsStep(page, 0);
  const start = await boards(page);
  await page.locator("input[type=range]").fill("5");
  await showsStep(page, 5);
  await page.keyboard.press("ArrowLeft");
  await showsStep(page, 4);
  const [fourth, again] = [await boards(page), await open(page.url())];
  await showsStep(again, 4);
  assert.notDeepEqual(fourth, start);
  assert.deepEqual(await boards(again), fourth);
  await page.keyboard.press("Home");
  assert.deepEqual(await boards(page), start);
  await page.keyboard.press("Space");
  await page.getByText("at par").waitFor();
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Download").click(),
  ]);
  bitgym("replay verify", await file.path());
});

test("an episode beside the solver, and beside another", async () => {
  const page = await open(`${url}/#/watch?id=1`);
  await page.getByText("Beside the solver").click();
  await page.locator("canvas").nth(1).waitFor();
  await page.keyboard.press("Home");
  assert.equal(new Set(await boards(page)).size, 1, "the same start");
  await page.keyboard.press("End");
  assert.deepEqual(await page.locator(".badge").allTextContents(), ["Lost", "Won"]);
  await page.getByText("Beside another").click();
  await page.getByRole("link", { name: "#201" }).click();
  await page.waitForURL(/id=1&vs=201/);
  await page.locator("canvas").nth(1).waitFor();
});

test("a click on a learning curve opens the episodes of that point", async () => {
  const fixture = readFileSync("tests/fixtures/training.bgr");
  assert.equal(
    (await fetch(`${url}/api/v1/replays`, { method: "POST", body: fixture })).status,
    201,
  );
  const page = await open(`${url}/#/run?name=fixture`);
  await page.locator(".chart a").nth(3).click();
  await page.getByText("Episodes from training step").waitFor();
  const query = new URLSearchParams(page.url().split("?")[1]);
  const ids = (await cells(page, 1)).map((text) => text.slice(1));
  for (const id of [ids[0], ids.at(-1)]) {
    const { training_step: step } = await (await fetch(`${url}/api/v1/episodes/${id}`)).json();
    assert.ok(query.get("min_step") <= step && step <= query.get("max_step"));
  }
});

test("a run named <script> is only text, on every page", async () => {
  const name = encodeURIComponent(MARKUP);
  for (const place of [
    `episodes?run=${name}`,
    "runs",
    `run?name=${name}`,
    "watch?id=1",
    "leaderboards",
    `run?name=x${name}`,
  ]) {
    const page = await open(`${url}/#/${place}`);
    await settled(page);
    assert.ok((await page.locator("main").textContent()).includes(MARKUP), place);
    assert.equal(await page.locator("main script, main img").count(), 0);
    assert.deepEqual([await page.evaluate(() => window.broken), page.errors], [undefined, []]);
    await page.close();
  }
});

test("a private service asks for its token, and a page follows a deletion", async () => {
  const [page, watcher] = [
    await open(`${privateUrl}/#/run?name=fixture`),
    await open(`${privateUrl}/#/runs`),
  ];
  for (const own of [page, watcher]) {
    const listening = own.waitForResponse(/events/);
    await own.getByLabel("Token").fill("s3cret");
    await own.keyboard.press("Enter");
    await listening;
  }
  await watcher.getByText("fixture").waitFor();
  page.on("dialog", (dialog) => dialog.accept());
  await page.getByText("Delete").click();
  await watcher.getByText("fixture").waitFor({ state: "detached" });
});

test("a rendered page plays by itself from a file", async () => {
  bitgym("replay render random.bgr --count 2 --solver --out page.html");
  const page = await open(pathToFileURL(join(folder, "page.html")).href);
  await page.selectOption("[aria-label=Episode]", { index: 1 });
  await page.keyboard.press("End");
  assert.deepEqual(await page.locator("figcaption b").allTextContents(), [MARKUP, "solver"]);
  assert.equal(await page.locator(".badge").nth(1).textContent(), "Won");
  const fetched = await page.evaluate(() => performance.getEntriesByType("resource").length);
  assert.deepEqual([fetched, page.errors], [0, []]);
});
