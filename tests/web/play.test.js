// Plays each game to a win and to a loss in real Chromium, by keys and by touch. The service stores
// only games that verify, so finding one there also checks its recording.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bitgym, browse, folder, serve, start } from "./rig.js";

const open = await browse();
const PHONE = {
  viewport: { width: 390, height: 800 },
  hasTouch: true,
  isMobile: true,
  reducedMotion: "no-preference",
};
const latest = async (page, count) =>
  (await (await fetch(new URL(`api/v1/episodes?limit=${count}`, page.url()))).json()).episodes;

/** Presses a finger down at the first point, and lifts it at the last. */
async function touch(page, ...points) {
  const chromium = await page.context().newCDPSession(page);
  for (const [i, [x, y]] of points.entries()) {
    await chromium.send("Input.dispatchTouchEvent", {
      type: i ? "touchMove" : "touchStart",
      touchPoints: [{ x, y }],
    });
  }
  await chromium.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

const swipe = (x) => (page) => touch(page, [200, 400], [200 + x, 400]);
const key = (name) => (page) => page.keyboard.press(name);
const GAMES = {
  lava: {
    levels: ["U G", "G . U . L"],
    keys: [key("d"), key("ArrowRight")],
    fingers: [swipe(80), swipe(80)],
  },
  castle: {
    levels: ["SX", "XSG"],
    keys: [key("ArrowRight"), key("w")],
    fingers: [(page) => page.getByText("→").tap(), (page) => page.getByText("↑").tap()],
  },
  spark: {
    levels: ["seconds: 1\nS/\n.o", "seconds: 1\nS#o"],
    keys: [key("Space"), key("Enter")],
    fingers: [
      (page) => touch(page, [200, 400]),
      (page) => page.getByText("INVISO", { exact: true }).tap(),
    ],
  },
};

for (const [game, { levels, keys, fingers }] of Object.entries(GAMES)) {
  test(`${game} is won and lost`, async () => {
    mkdirSync(join(folder, game));
    levels.forEach((level, i) => writeFileSync(join(folder, game, `${i}.txt`), level));
    const url = await start("play", game, "--web", "--level", game);
    for (const [[win, lose], options] of [[keys], [fingers, PHONE]]) {
      const page = await open(url, options);
      await page.getByText("moves 0").waitFor();
      await win(page);
      await page.getByText("Next level").click();
      await page.getByText("2 of 2").waitFor();
      await lose(page);
      await page.getByText("You lost").waitFor();
      const games = await latest(page, 2);
      assert.deepEqual(
        games.map(({ status }) => status),
        ["lost", "won"],
      );
      assert.deepEqual([games[0].class, page.errors], ["person", []]);
      await page.getByText("Beside the solver").click();
      await page.locator("canvas").nth(1).waitFor();
      await page.close();
    }
  });
}

test("sokoban is won after a push is undone", async () => {
  writeFileSync(join(folder, "set.sok"), "; one\n@$ .\n\n; two\n@$.\n");
  const url = await start("play", "sokoban", "--web", "--level", "set.sok");
  for (const [push, options] of [[key("d")], [swipe(80), PHONE]]) {
    const page = await open(url, options);
    await page.getByText("moves 0").waitFor();
    for (const [act, moves] of [
      [push, 1],
      [key("u"), 0],
      [push, 1],
    ]) {
      await act(page);
      await page.getByText(`moves ${moves}`).waitFor();
    }
    await push(page);
    await page.getByText("Next level").click();
    await page.getByText("2 of 2").waitFor();
    const [{ env, status }] = await latest(page, 1);
    assert.deepEqual([env, status, page.errors], ["Sokoban-v0", "won", []]);
    await page.close();
  }
});

/** Drags the middle of a slot's piece to a place on Blast's board, in cells. */
async function drag(page, slot, [x, y], isTouch) {
  await page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
  const box = await page.locator("canvas.board").boundingBox();
  const side = Math.floor(Math.min(box.width / 8.4, box.height / 11.6, 76));
  const at = (a, b) => [
    box.x + box.width / 2 + side * (a - 4),
    box.y + box.height / 2 + side * (b - 5.6),
  ];
  const [from, to] = [at(((slot + 0.5) * 8) / 3, 9.9), at(x, y)];
  if (isTouch) return touch(page, from, to);
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to);
  await page.mouse.up();
}

test("Blast opens with its hint, is dragged, and goes on after a reload in another language", async () => {
  const url = await serve();
  for (const options of [undefined, PHONE]) {
    const page = await open(`${url}/play#Blast/classic`, options);
    await page.getByText("Put the first piece into the gap.").waitFor();
    // A finger holds a piece from below.
    await drag(page, 0, [4.5, options ? 8.8 : 7], options);
    await page.getByText("CLEAN SWEEP").waitFor();
    await page.goto(`${url}/play?lang=de#Blast/classic`);
    await page.getByText("Rekord 1.074").waitFor();
    await page.getByLabel("Optionen").click();
    await page.getByLabel("Musik").uncheck();
    await page.getByRole("button", { name: "Welten" }).click();
    await page.locator(".gallery").waitFor();
    assert.equal(await page.locator(".gallery button:disabled").count(), 18);
    const pictures = await page.$$eval(".gallery canvas", (all) =>
      all.map((canvas) => canvas.toDataURL()),
    );
    assert.equal(new Set(pictures).size, 19);
    await page.reload();
    await page.getByLabel("Optionen").click();
    assert.deepEqual([await page.getByLabel("Musik").isChecked(), page.errors], [false, []]);
    await page.close();
  }
});

test("Blast is lost after a revive is declined", async () => {
  writeFileSync(join(folder, "stuck.txt"), `${"#.#.#.#.\n.#.#.#.#\n".repeat(4)}\n##\n\n#\n`);
  const url = await start("play", "blast", "--web", "--level", "stuck.txt");
  for (const options of [undefined, PHONE]) {
    const page = await open(url, options);
    await page.getByText("Neon Arcade 1/4").waitFor();
    if (options) await drag(page, 1, [3.5, 3.8], true);
    else for (const name of ["2", "ArrowUp", "Enter"]) await page.keyboard.press(name);
    await page.getByRole("button", { name: "No" }).click();
    await page.getByText("Points to the next level: 9,999").waitFor();
    assert.deepEqual([(await latest(page, 1))[0].status, page.errors], ["lost", []]);
    await page.close();
  }
});

test("the daily challenge ranks a person's own win, and not a bot's", async () => {
  const url = await serve();
  for (const name of ["helped", "ada"]) {
    const page = await open(`${url}/play`);
    await page.getByLabel("Your name").fill(name);
    await page.locator("section", { hasText: "Lava" }).getByText("daily").click();
    const level = (await page.locator(".bar h1").textContent()).split(" ")[1];
    const { actions } = JSON.parse(bitgym(`solve lava ${level} --json`));
    for (const own of name === "ada" ? actions.map((action) => "wdsa"[action]) : ["o"])
      await page.keyboard.press(own);
    await page.getByText("You won!").waitFor();
    await page.close();
  }
  const { boards } = await (await fetch(`${url}/api/v1/daily`)).json();
  assert.deepEqual(
    boards[0].episodes.map(({ player, excess }) => [player, excess]),
    [["ada", 0]],
  );
  await (await open(`${url}/#/leaderboards`)).getByText("ada").waitFor();
});

test("a daily game that is begun again stays the daily one, and remembers its hint", async () => {
  const page = await open(`${await serve()}/play#castle/daily`);
  await page.getByText("daily challenge").waitFor();
  for (const next of ["n", "m"]) {
    await page.keyboard.press(next === "n" ? "o" : "Space");
    await page.getByText("moves 0").waitFor({ state: "detached" });
    await page.keyboard.press(next);
    await page.getByText(next === "n" ? "moves 0" : "Your name").waitFor();
  }
  const [second, first] = await latest(page, 2);
  assert.deepEqual([second.seed, second.hints, first.bot], [first.seed, true, true]);
});

test("a stale page does not overwrite Blast's save", async () => {
  const url = `${await start("play", "--web")}#Blast/classic`;
  const [fresh, stale] = [await open(url), await open(url)];
  for (const page of [fresh, stale]) {
    await page.getByText("Put the first piece into the gap.").waitFor();
  }
  await fresh.keyboard.press("Enter");
  await fresh.getByText("CLEAN SWEEP").waitFor();
  await stale.keyboard.press("Enter");
  await stale.getByText("has gone on elsewhere").waitFor();
  await Promise.all([fresh.close(), stale.close()]);
});

test("the announcer keeps its pauses", async () => {
  const page = await open(`${await serve()}/play`);
  const made = await page.evaluate(async () => {
    const announcer = new (await import("/play/announcer.js")).Announcer();
    return [0, 6499, 6500, 13_000, 45_000].map((now) =>
      announcer.choose(["brilliant", now < 7000 && "level"], now),
    );
  });
  assert.deepEqual(made, ["brilliant", undefined, "level", undefined, "brilliant"]);
});
