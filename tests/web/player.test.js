// The player, in the viewer and in the offline page, in real Chromium.

import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { bitgym, browse, folder, serve, showsStep } from "./rig.js";

const [url, open] = [await serve(), await browse()];
// Episodes 1 and 2 are random play, 3 and 4 the solver on the same levels, and 5 is Blast.
bitgym(`eval lava --agent random --episodes 2 --push ${url}`);
bitgym(`eval lava --agent solver --episodes 2 --push ${url}`);
bitgym(`eval blast --agent random --episodes 1 --record blast.bgr --push ${url}`);

const get = async (route) => (await fetch(`${url}/api/v1/${route}`)).json();
const boards = (page) => page.$$eval("canvas", (all) => all.map((canvas) => canvas.toDataURL()));

test("scrubbing, keys, and a link that opens the same frame", async () => {
  const page = await open(`${url}/#/watch?id=3`);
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
  await page.getByRole("link", { name: "#3" }).click();
  await page.waitForURL(/id=1&vs=3/);
  await page.locator("canvas").nth(1).waitFor();
});

test("a lost episode shows its fatal move, and the solver wins from there", async () => {
  const { mistake, text } = (await get("episodes/1/diagnosis")).diagnosis;
  const page = await open(`${url}/#/watch?id=1`);
  await page.getByText(text).waitFor();
  assert.ok(await page.locator(".mark.mistake").isVisible());
  await page.keyboard.press("f");
  await showsStep(page, mistake.step);
  await page.getByText("Let the solver take over").click();
  await page.getByRole("button", { name: `First different move: step ${mistake.step}` }).waitFor();
  await page.keyboard.press("End");
  assert.deepEqual(await page.locator(".badge").allTextContents(), ["Lost", "Won"]);
  assert.deepEqual(await get("episodes/3/diagnosis"), { diagnosis: null });
});

test("a comparison keeps the step, and marks the first move that differs", async () => {
  const page = await open(`${url}/#/watch?id=3&step=2`);
  await page.getByText("Beside the solver").click();
  await page.getByText("Every move is the same.").waitFor();
  await showsStep(page, 2);
  await page.keyboard.press("ArrowRight");
  await page.getByText("Beside another").click();
  await page.getByRole("link", { name: "#1", exact: true }).click();
  await showsStep(page, 3);

  const [random, solver] = [await get("episodes/1"), await get("episodes/3")];
  const step = 1 + random.actions.findIndex((action, i) => action !== solver.actions[i]);
  await page.keyboard.press("Home");
  assert.equal(await page.locator(".diverged").count(), 0);
  await page.getByRole("button", { name: `First different move: step ${step}` }).click();
  await showsStep(page, step);
  assert.equal(new Set(await page.locator(".diverged .move").allTextContents()).size, 2);
  await page.getByText("Alone").click();
  await page.getByText("Beside the solver").waitFor();
  await showsStep(page, step);

  await page.goto(`${url}/#/watch?id=3&vs=4`);
  await page.getByText("These episodes start differently").waitFor();
});

test("the first different move is found between two frames of a long episode", async () => {
  const [page, playback] = [await open(url), await get("episodes/3/frames")];
  const shown = await page.evaluate(async (playback) => {
    const { Player } = await import("/player.js");
    const frames = playback.frames.filter(({ step }) => step % 4 === 0);
    const other = playback.actions.with(2, playback.actions[2] + 1);
    const player = new Player(
      [playback.actions, other].map((actions) => ({ ...playback, frames, actions })),
    );
    const button = player.element.querySelector(".comparison button");
    button.click();
    return [button.textContent, player.counter.value.split(" ")[0]];
  }, playback);
  assert.deepEqual(shown, ["First different move: step 3", "4"]);
});

test("the keys work after a control was clicked, and one reached with Tab keeps its own", async () => {
  const page = await open(`${url}/#/watch?id=3`);
  await page.getByLabel("Speed").click();
  await page.keyboard.press("Escape");
  await page.keyboard.press("ArrowRight");
  await showsStep(page, 1);
  assert.equal(await page.getByLabel("Speed").inputValue(), "1");
  await page.getByLabel("Step back").click();
  await page.keyboard.press("Space");
  await page.getByText("at par").waitFor();

  await page.getByLabel("Last step").click();
  const last = (await get("episodes/3")).steps;
  for (const key of ["Shift+Tab", "Shift+Tab", "Shift+Tab", "Space"])
    await page.keyboard.press(key);
  await showsStep(page, last - 1);
});

test("Blast's moves are named, in the viewer and offline", async () => {
  const [action] = (await get("episodes/5")).actions;
  const [piece, row, column] = [action >> 6, (action >> 3) % 8, action % 8].map((n) => n + 1);
  bitgym("replay render blast.bgr --out blast.html");
  for (const own of [`${url}/#/watch?id=5`, pathToFileURL(join(folder, "blast.html")).href]) {
    const page = await open(own);
    await page.getByLabel("Step on").click();
    await page.getByText(`piece ${piece} at row ${row}, column ${column}`).waitFor();
  }
  const { frames, actions } = await get("episodes/5/frames");
  assert.ok(
    actions.some((own) => own >= 192),
    "an offer is answered",
  );
  assert.deepEqual(
    frames.filter(({ action }) => /^(action )?\d+$/.test(action)),
    [],
  );
});

test("a language model's words are shown beside each move, as text", async () => {
  const file = resolve("tests/fixtures/v1-replies.bgr");
  bitgym(`replay push --to ${url}`, file);
  bitgym("replay render --out model.html", file);
  for (const own of [`${url}/#/watch?id=6`, pathToFileURL(join(folder, "model.html")).href]) {
    const [page, shown] = [await open(own), []];
    for (const step of [1, 2, 3, 4]) {
      await page.getByLabel("Step on").click();
      await showsStep(page, step);
      shown.push(await page.locator(".move, .reply").allTextContents());
    }
    assert.deepEqual(shown[0], ["no move", "Hello."]);
    assert.match(shown[1][1], /<script>alert\(1\)<\/script>/);
    assert.deepEqual(shown[3], ["right", "<think>Two more cells.</think>\nAnswer: right x2"]);
    assert.deepEqual(shown[2], shown[3]);
  }
  const page = await open(`${url}/#/watch?id=3`);
  await showsStep(page, 0);
  assert.ok(await page.locator(".reply").isHidden());
});
