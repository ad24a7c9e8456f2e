// Plays each game to a win and to a loss in real Chromium, by keys and by touch. The service stores
// only games that verify, so finding one there also checks its recording.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PHONE, press, touch } from "./playing.js";
import { bitgym, browse, folder, launch, serve, start } from "./rig.js";

const open = await browse();
const latest = async (page, count) =>
  (await (await fetch(new URL(`api/v1/episodes?limit=${count}`, page.url()))).json()).episodes;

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
      (page) => page.getByRole("button", { name: "INVISO" }).tap(),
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
      await page.locator("dialog canvas").nth(1).waitFor();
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

test("a held key walks at every tick, and Spark's flip has a button", async () => {
  writeFileSync(join(folder, "hall.txt"), "S.....X");
  const page = await open(await start("play", "castle", "--web", "--level", "hall.txt"));
  await page.getByText("moves 0").waitFor();
  await page.keyboard.down("ArrowRight");
  await page.getByText("You won at par!").waitFor();
  const phone = await open(`${await serve()}/play#Spark/campaign`, PHONE);
  await phone.getByRole("button", { name: "flip" }).tap();
  await phone.getByText("moves 0").waitFor({ state: "detached" });
});

async function winTheDaily(page) {
  await page.getByText("Daily challenge").waitFor();
  const level = await page.evaluate(async () => (await import("./play/api.js")).call("download"));
  writeFileSync(join(folder, "daily.bgr"), level.base64, "base64");
  const { level: name } = JSON.parse(bitgym("replay info daily.bgr --episode 0 --json"));
  await press(page, solution(`lava ${name}`));
}

const solution = (level) =>
  JSON.parse(bitgym(`solve ${level} --json`)).actions.map((action) => "wdsa"[action]);

test("the daily challenge asks for a name, shows the rank, and ranks no win that had help", async () => {
  writeFileSync(join(folder, "token"), "secret");
  const url = await start("serve", "--port", "0", "--data", "daily", "--token-file", "token");
  for (const [name, rank] of [
    ["ada", 1],
    ["", 2],
    ["", 3],
  ]) {
    const page = await open(`${url}/play#Lava/daily`);
    await winTheDaily(page);
    await page.getByRole("textbox").fill(name);
    await page.getByRole("button", { name: name ? "OK" : "Stay a guest" }).click();
    await page.getByText(`Your rank today: ${rank}`).waitFor();
    await page.close();
  }
  const helped = await open(`${url}/play#Lava/daily`);
  await helped.getByRole("button", { name: "Hint" }).click();
  await helped.getByText("none of today's attempts is ranked").waitFor();
  await helped.getByRole("button", { name: "Go on" }).click();
  await helped.getByText("Hint: go").waitFor();
  await helped.reload();
  await winTheDaily(helped);
  await helped.getByText("You won").waitFor();
  await helped.getByText("Not ranked: you had help.").waitFor();
  const { boards } = await (await fetch(`${url}/api/v1/daily`)).json();
  const names = boards[0].episodes.map(({ player }) => player.replace(/-\w{6}$/, ""));
  assert.deepEqual(names, ["ada", "guest", "guest"]);
});

test("a game goes on by itself after a restart of the service, and after a moment offline", async () => {
  const first = await launch("serve", "--port", "0", "--data", "restart");
  const [lava, spark] = [
    await open(`${first.url}/play#Lava/campaign`),
    await open(`${first.url}/play#Spark/run`),
  ];
  const keys = solution("lava 01-run");
  await lava.getByText("moves 0").waitFor();
  await press(lava, keys.slice(0, 2));
  await lava.getByText("moves 2").waitFor();
  await spark.getByText("moves 0").waitFor();
  await spark.keyboard.press("Space");
  await spark.getByText(/moves 1\d/).waitFor();
  first.server.kill("SIGKILL");
  await once(first.server, "exit");
  await lava.keyboard.press(keys[2]);
  for (const page of [lava, spark]) await page.getByText("The connection is lost").waitFor();
  await lava.keyboard.press("r");
  await launch("serve", "--port", new URL(first.url).port, "--data", "restart");
  await lava.getByText("moves 3").waitFor();
  await spark.getByText("Paused.").waitFor();

  // The move arrives and its answer does not, so it is sent again.
  await lava.route("**/play/call", async (route) => route.fetch().then(() => route.abort()), {
    times: 1,
  });
  await lava.keyboard.press(keys[3]);
  await lava.getByText("moves 4").waitFor();
  await press(lava, keys.slice(4));
  await lava.getByText("You won at par!").waitFor();
  assert.deepEqual([lava.errors, spark.errors], [[], []]);
});

test("a campaign has a list of levels, and an ending", async () => {
  const page = await open(`${await serve()}/play#Sokoban/levels`);
  await page.locator(".level-list a").first().click();
  for (const [i, name] of readdirSync("levels/sokoban/campaign").sort().entries()) {
    await page.getByText(`Level ${i + 1} of`).waitFor();
    await press(page, solution(`sokoban ${name.replace(".txt", "")}`));
    await page.getByText("You won").waitFor();
    await page.keyboard.press("n");
  }
  await page.getByText("You have won every level!").waitFor();
  await page.getByRole("button", { name: "Levels" }).click();
  await page.getByText("36 of 36 stars").first().waitFor();
});

test("the editor is in `play --web` too", async () => {
  const page = await open(`${await start("play", "--web")}#Sokoban/edit`);
  await page.getByText("Still missing").waitFor();
  await press(page, [".", ".", " ", "d", ",", " ", "d", ".", ".", " "]);
  await page.getByText("This can be won. Par is 1.").waitFor();
  await page.keyboard.press("p");
  await page.getByText("Own level").waitFor();
  await page.keyboard.press("d");
  await page.getByText("You won at par!").waitFor();
});

test("the announcer keeps its pauses", async () => {
  const page = await open(`${await serve()}/play`);
  const made = await page.evaluate(async () => {
    const announcer = new (await import("/play/blast/announcer.js")).Announcer();
    return [0, 6499, 6500, 13_000, 45_000].map((now) =>
      announcer.choose(["brilliant", now < 7000 && "level"], now),
    );
  });
  assert.deepEqual(made, ["brilliant", undefined, "level", undefined, "brilliant"]);
});
