// The static site, from a plain host under a sub-path.

import assert from "node:assert/strict";
import { cpSync, readFileSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Module } from "../../play/web/play/site/module.js";
import { PHONE, frames, grid, host, press, touch } from "./playing.js";
import { bitgym, browse, drop, folder, target } from "./rig.js";

const SITE = join(target, "site");
const APP = readdirSync(SITE).find((name) => name.startsWith("app-"));
const DATA = JSON.parse(readFileSync(join(SITE, APP, "data.json")));
const GAMES = ["Lava", "Blast", "Castle", "Spark", "Sokoban"];
const open = await browse();
const WIN = JSON.parse(bitgym("solve lava 01-run --json")).actions.map((it) => "wdsa"[it]);

const go = async (page, hash) => {
  await page.evaluate((hash) => (location.hash = hash), hash);
  await page.waitForFunction(() => history.state === "opened");
};
const pick = async (page, name) => {
  await page.getByLabel("More").click();
  await page.getByRole("button", { name }).click();
};
/** Saves the file that `act` downloads, and gives its path. */
async function downloaded(page, act) {
  const [download] = await Promise.all([page.waitForEvent("download"), act()]);
  const path = join(folder, download.suggestedFilename());
  await download.saveAs(path);
  return path;
}
async function until(page, condition, argument) {
  for (let i = 0; !(await page.evaluate(condition, argument)); i++) {
    assert.ok(i < 300, String(condition));
    await page.waitForTimeout(100);
  }
}
const allCached = (page) =>
  until(
    page,
    async (count) => {
      const name = (await caches.keys()).find((name) => name.endsWith("data"));
      return name && (await (await caches.open(name)).keys()).length === count;
    },
    new Set(Object.values(DATA)).size,
  );

test("the golden hashes hold in WebAssembly", async () => {
  const code = await WebAssembly.compile(readFileSync(join(SITE, DATA["full.wasm"])));
  const module = new Module(code, DATA, {});
  for (const [path, own] of Object.entries(DATA))
    module.files.set(path, readFileSync(join(SITE, own)));
  for (const [file, usual] of [["hashes"], ["numbered", "test"], ["validation", "validation"]]) {
    const lines = readFileSync(`envs/suite/tests/golden/${file}.txt`, "utf8").trim().split("\n");
    for (const line of lines) {
      const [, id, name, value, split = usual, hash] = line.match(
        /^([^. :]+)(?:\.(\w+)=(\S+))?(?: (\w+))?: play (\w+)/,
      );
      const options = [["split", split], ...(name ? [[name, value]] : [])];
      let answer;
      await module.run("golden_hash", JSON.stringify([id, options]), (own) => (answer = own));
      assert.deepEqual(JSON.parse(answer), { Ok: hash }, line);
    }
  }
});

test("under 1 MB comes before the first move, and after that everything works offline", async () => {
  const site = await host(SITE);
  const page = await open(site.url, PHONE);
  await page
    .locator(".sample canvas")
    .nth(GAMES.length - 1)
    .waitFor();
  const picture = () => page.$eval(".sample canvas", (canvas) => canvas.toDataURL());
  await until(
    page,
    (first) => document.querySelector(".sample canvas").toDataURL() !== first,
    await picture(),
  );
  await until(page, () => navigator.serviceWorker.controller !== null);
  await page.getByRole("link", { name: "campaign" }).first().tap();
  await page.getByText("moves 0").waitFor();
  const bytes = site.sent.reduce((sum, [, size]) => sum + size, 0);
  assert.ok(bytes < 1e6, `${bytes} bytes`);
  const chromium = await page.context().newCDPSession(page);
  const { installabilityErrors } = await chromium.send("Page.getInstallabilityErrors");
  assert.deepEqual(
    installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito"),
    [],
  );
  await page.keyboard.press(WIN[0]);
  await allCached(page);

  site.isDown = true;
  await page.reload();
  await page.getByText("moves 1").waitFor();
  for (const hash of [...GAMES.map((game) => `${game}/daily`), "Spark/run", "Castle/expert"]) {
    await go(page, hash);
    await page.locator("canvas.board").waitFor();
  }
  for (const game of GAMES) {
    await go(page, `${game}/agent`);
    await page.locator(".assessment .gauge", { hasText: "Value" }).waitFor();
  }
  assert.deepEqual([await page.locator("dialog").count(), page.errors], [0, []]);
});

test("an update waits until the game has been closed, and keeps its save", async () => {
  const [site, next] = [await host(SITE), join(folder, "next")];
  cpSync(SITE, next, { recursive: true });
  renameSync(join(next, APP), join(next, "app-next"));
  for (const path of ["index.html", "service-worker.js"].map((name) => join(next, name)))
    writeFileSync(path, readFileSync(path, "utf8").replaceAll(APP, "app-next"));
  const version = (page) => page.$eval("script", ({ src }) => src.match(/app-\w+/)[0]);
  const page = await open(`${site.url}#Lava/campaign`);
  await page.getByText("moves 0").waitFor();
  await until(page, () => navigator.serviceWorker.controller !== null);
  site.folder = next;
  await page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  await until(page, async () => (await navigator.serviceWorker.ready).waiting !== null);
  await press(page, [WIN[0], "h"]);
  await page.getByText("Hint: go").waitFor();
  assert.equal(await version(page), APP);

  site.isDown = true;
  for (let i = 0; (await version(page)) === APP; i++) {
    assert.ok(i < 20);
    await page.goto("about:blank");
    await page.waitForTimeout(500);
    await page.goto(`${site.url}#Lava/campaign`);
  }
  await page.getByText("moves 1").waitFor();
});

test("a game downloads as a replay that verifies, and a dropped replay plays", async () => {
  const page = await open(`${(await host(SITE)).url}#Lava/campaign`);
  await page.getByText("moves 0").waitFor();
  await press(page, WIN);
  await page.getByText("You won at par!").waitFor();
  const lava = await downloaded(page, () => pick(page, "Download"));
  await go(page, "Blast/classic");
  await page.keyboard.press("Enter");
  await page.getByText("CLEAN SWEEP").waitFor();
  const blast = await downloaded(page, () => pick(page, "Download"));
  const verified = [lava, blast].map(
    (path) => JSON.parse(bitgym("replay verify --json", path)).steps,
  );
  assert.deepEqual(verified, [WIN.length, 1]);

  bitgym("eval castle --agent solver --episodes 3 --record castle.bgr");
  writeFileSync(join(folder, "cut.bgr"), readFileSync(lava).subarray(0, 60));
  await go(page, "");
  await drop(page, join(folder, "castle.bgr"));
  await page.getByLabel("Episode, from 0 to 2").fill("2");
  await page.keyboard.press("Enter");
  await page.getByText("#2 · Castle-v0").waitFor();
  await page.getByRole("button", { name: "Close" }).click();
  await drop(page, join(folder, "cut.bgr"));
  await page.getByText(/This cannot be shown: .*(cut|truncated|ends)/).waitFor();
});

test("saves are exported from one browser and imported into another", async () => {
  const { url } = await host(SITE);
  const [from, to] = [await open(`${url}#Lava/campaign`), await open(url)];
  await from.getByText("moves 0").waitFor();
  await press(from, WIN);
  await from.getByText("You won at par!").waitFor();
  await go(from, "");
  const path = await downloaded(from, () => from.getByText("Export saves").click());
  await to.getByText("0 of 63 stars").waitFor();
  const [chooser] = await Promise.all([
    to.waitForEvent("filechooser"),
    to.getByText("Import saves").click(),
  ]);
  await chooser.setFiles(path);
  await to.getByRole("button", { name: "Go on" }).click();
  await to.getByText("3 of 63 stars").waitFor();
});

test("a level is painted by touch, judged, saved, shared and won by the agent", async () => {
  const page = await open(`${(await host(SITE)).url}#Lava/edit`, PHONE);
  await page.getByText("Still missing").waitFor();
  const paint = async (thing, ...cells) => {
    await page.getByRole("button", { name: thing, exact: true }).tap();
    const at = await grid(page, [9, 7]);
    await touch(page, ...cells.map(([x, y]) => at(x + 0.5, y + 0.5)));
  };
  await paint("player", [1, 3]);
  await paint("goal", [5, 3]);
  await page.getByText("This can be won. Par is 4.").waitFor();
  await paint("wall", [3, 0], [3, 6]);
  await page.getByText("walls cut the player off").waitFor();
  await page.getByRole("button", { name: "Undo" }).tap();
  await page.getByText("Par is 4.").waitFor();
  for (const format of [".json", ".txt"]) {
    const path = await downloaded(page, () => pick(page, format));
    assert.equal(JSON.parse(bitgym("solve lava --json", path)).actions.length, 4);
  }
  await pick(page, "Share");
  const link = await page.getByRole("textbox").inputValue();
  const friend = await open(link);
  await friend.getByRole("button", { name: "Agent" }).click();
  await friend.locator(".assessment .gauge", { hasText: /right\d+%/ }).waitFor();
  await friend.getByText("The bot has won").waitFor();
  await (await open(link.slice(0, -3))).getByText("The level in this link is damaged").waitFor();

  await page.getByRole("button", { name: "Close" }).tap();
  await pick(page, "Start from another level");
  await page.getByRole("button", { name: "A random level: medium" }).tap();
  await page.getByText("Par is 4.").waitFor({ state: "detached" });
  await page.getByText("This can be won.").waitFor();
  assert.deepEqual([page.errors, friend.errors], [[], []]);
});

test("every screen fits a small phone both ways up, in every language, with targets of 44 pixels", async () => {
  const { url } = await host(SITE);
  const screens = GAMES.flatMap((game) => [
    `${game}/`,
    ...(game === "Blast" ? [] : [`${game}/edit`]),
  ]);
  for (const [language, width, height] of [
    ["de", 320, 568],
    ["es", 320, 568],
    ["en", 568, 320],
    ["de", 667, 375],
    ["es", 667, 375],
  ]) {
    const page = await open(`${url}?lang=${language}`, { ...PHONE, viewport: { width, height } });
    await page.locator(".games").waitFor();
    for (const hash of [...screens, "Lava/levels", ""]) {
      await go(page, hash);
      await frames(page);
      const faults = await page.$$eval("button, .button, select, input, .board", (all) =>
        all.flatMap((element) => {
          const { left, right, bottom, width, height } = element.getBoundingClientRect();
          const least = element.matches(".board") ? 150 : 43.9;
          const isCut =
            left < 0 || right > innerWidth || (element.closest(".game") && bottom > innerHeight);
          const isWrong =
            isCut || Math.min(width, height) < least || element.scrollWidth > width + 1;
          return width && isWrong
            ? [element.textContent || element.title || element.className]
            : [];
        }),
      );
      assert.deepEqual([faults, page.errors], [[], []], `${hash} in ${language} at ${width}`);
    }
    await page.close();
  }
});

test("the pages use no message that a language lacks, and nothing that Safari 16 lacks", () => {
  const messages = JSON.parse(readFileSync("play/src/messages/en.json"));
  const names = readdirSync(join(SITE, APP), { recursive: true }).filter((it) =>
    /\.(js|css)$/.test(it),
  );
  for (const name of names) {
    const text = readFileSync(join(SITE, APP, name), "utf8");
    for (const [, key] of text.matchAll(/\b(?:translate|tool)\("(\w+)"/g))
      assert.ok(messages[key], key);
    assert.doesNotMatch(
      text,
      /\.reset\(\)|withResolvers|groupBy|OffscreenCanvas|color-mix|\(width [<>]/,
      name,
    );
  }
});
