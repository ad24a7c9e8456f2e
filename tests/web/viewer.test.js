// The viewer and the offline page, in real Chromium.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { bitgym, browse, cells, drop, folder, serve, settled } from "./rig.js";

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

test("files are uploaded by dropping or choosing them, and a bad one is refused", async () => {
  const page = await open(url);
  await page.getByText("No episodes yet").waitFor();
  await drop(page, join(folder, "random.bgr"));
  await page.getByText("is verified and stored: 200 episodes").waitFor();
  await page.locator("tbody tr").waitFor();
  await page.setInputFiles("input[type=file]", [join(folder, "token"), join(folder, "solver.bgr")]);
  await page.getByText("not a bitgym replay file").waitFor();
  await page.getByText("1,000 episodes, on a leaderboard").waitFor();
  await page.locator("tbody tr").nth(1).waitFor();
  assert.deepEqual(await cells(page, "Player"), ["solver", MARKUP]);
  assert.deepEqual(await cells(page, "Run"), [MARKUP, MARKUP]);
  assert.deepEqual(page.errors, []);
});

test("filters, orders and further pages", async () => {
  const page = await open(url);
  for (const [name, value] of [
    ["player", MARKUP],
    ["status", "won"],
    ["by", "excess desc"],
  ]) {
    await Promise.all([
      page.waitForResponse(/episodes\?/),
      page.selectOption(`[name=${name}]`, value),
    ]);
    await settled(page);
  }
  const over = (await cells(page, "Over par")).map(Number);
  assert.deepEqual(new Set(await cells(page, "Status")), new Set(["Won"]));
  assert.ok(over[0] > 0 && over.every((steps, i) => i === 0 || steps <= over[i - 1]));
  await page.getByText(new RegExp(`^${over.length} of 1,200 episodes match$`)).waitFor();
  assert.deepEqual(new Set(await cells(page, "Split")), new Set(["test"]));
  await page.getByRole("link", { name: "Episodes" }).click();
  await page.getByRole("button", { name: "Show more" }).click();
  await page.locator("tbody tr").nth(99).waitFor();
});

test("Back finds a list as it was left, though episodes have come since", async () => {
  const page = await open(url);
  await page.getByRole("button", { name: "Show more" }).click();
  const row = page.locator("td.opens a").nth(80);
  await row.scrollIntoViewIfNeeded();
  const before = [await cells(page, "Episode"), await row.boundingBox()];
  await row.click();
  await page.locator("canvas").waitFor();
  bitgym(`eval lava --agent random --episodes 1 --player late --push ${url}`);
  await page.goBack();
  await page.getByText("Changed: show the latest").waitFor();
  assert.deepEqual([await cells(page, "Episode"), await row.boundingBox()], before);

  await page.selectOption("[name=status]", "lost");
  await page.getByText("episodes match").waitFor();
  await page.goBack();
  await page.getByText("1,200 episodes, each").waitFor();
  assert.equal(await page.locator("[name=status]").inputValue(), "");
});

test("one episode is not plural, and a wrong address is told in plain words", async () => {
  const page = await open(`${url}/#/episodes?player=late`);
  await page.getByText("1 of 1,201 episodes matches").waitFor();
  for (const [place, words] of [
    ["watch?id=x", "address has a mistake"],
    ["episodes?upload=NaN", "must be a whole number"],
    ["watch?id=1&vs=x", "address has a mistake"],
    ["watch?id=99999", "no episode 99999"],
    ["run", "address has a mistake"],
    ["compare?runs=nobody", "no run"],
  ]) {
    await page.goto(`${url}/#/${place}`);
    await page.getByRole("alert").getByText(words).waitFor();
  }
  assert.deepEqual(page.errors, []);
});

test("a recording of the first format has a curve, whose points can be opened", async () => {
  const fixture = readFileSync("tests/fixtures/training.bgr");
  assert.equal(
    (await fetch(`${url}/api/v1/replays`, { method: "POST", body: fixture })).status,
    201,
  );
  const page = await open(`${url}/#/run?name=fixture`);
  await page.locator(".chart a").nth(3).click({ force: true });
  await page.getByText("episodes from training step").waitFor();
  const query = new URLSearchParams(page.url().split("?")[1]);
  const ids = (await cells(page, "Episode")).map((text) => text.slice(1));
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
    "uploads",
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
    await own.getByLabel("Token").fill("s3cret");
    await own.keyboard.press("Enter");
  }
  await watcher.getByText("fixture").waitFor();
  page.on("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Delete" }).click();
  await watcher.getByText("fixture").waitFor({ state: "detached" });
});

test("a tab without the token is refused once, and then stops polling", async () => {
  const page = await open("about:blank");
  await page.clock.install();
  await page.goto(privateUrl);
  await page.getByLabel("Token").waitFor();
  let polls = 0;
  page.on("request", (request) => (polls += request.url().endsWith("/summary")));
  for (let i = 0; i < 6; i++) {
    await page.clock.runFor(2000);
    await page.evaluate(() => fetch("healthz"));
  }
  assert.equal(polls, 1);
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
