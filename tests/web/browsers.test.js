// The pages where a lab's browsers are: many tabs, plain http, no site storage, and a proxy.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LAN_HOST, bitgym, browse, folder, proxy, serve, settled, showsStep } from "./rig.js";

writeFileSync(join(folder, "token"), "s3cret");
const url = await serve();
const privateUrl = await serve("--token-file", "token", "--private", "--allow-host", LAN_HOST);
const lanUrl = privateUrl.replace("127.0.0.1", LAN_HOST);
const open = await browse({ blocksStorage: true });
bitgym(`eval lava --agent solver --episodes 1 --push ${url}`);

async function enterToken(page, token = "s3cret") {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

test("eight tabs and a game work at once, over plain http with a token and no storage", async () => {
  const tabs = [];
  while (tabs.length < 8) {
    tabs.push(await open(`${lanUrl}/#/runs`));
    await enterToken(tabs.at(-1));
    await tabs.at(-1).getByText("No runs here").waitFor();
  }
  assert.equal(await tabs[0].evaluate(() => isSecureContext), false);
  await assert.rejects(
    tabs[0].evaluate(() => localStorage.length),
    /SecurityError/,
  );

  const game = await open(`${lanUrl}/play`);
  await enterToken(game);
  await game.getByLabel("Your name").fill("ada");
  await game.getByRole("link", { name: "easy" }).first().click();
  await game.getByText("moves 0").waitFor();
  await game.keyboard.press("o");
  await game.getByText("The bot has won").waitFor();
  const { episodes } = await (await fetch(`${url}/api/v1/episodes?player=ada`)).json();
  assert.equal(episodes.length, 1);

  bitgym(`eval lava --agent random --episodes 1 --run news --push ${url}`);
  for (const tab of tabs) {
    await tab.bringToFront();
    await tab.getByRole("link", { name: "news" }).waitFor();
  }
  for (const tab of [...tabs, game]) {
    assert.deepEqual(tab.errors, []);
    await tab.close();
  }
});

test("the link of a frame is copied, with and without a secure context", async () => {
  for (const [own, step] of [
    [privateUrl, 1],
    [lanUrl, 2],
  ]) {
    const page = await open(`${own}/#/watch?id=1`);
    await enterToken(page);
    await page.locator("input[type=range]").fill(String(step));
    await page.getByText("Copy link").click();
    await page.getByText("Link copied").waitFor();
    await page.getByRole("link", { name: "Levels" }).click();
    await page.getByLabel("Name starts with").press("ControlOrMeta+v");
    const pasted = await page.getByLabel("Name starts with").inputValue();
    assert.equal(pasted, `${own}/#/watch?id=1&step=${step}`);
    await page.close();
  }
});

test("a token can be entered after a Cancel, and after a wrong one", async () => {
  for (const [path, text] of [
    ["/", "each played again"],
    ["/play", "Your name"],
  ]) {
    const page = await open(lanUrl + path);
    await page.getByRole("button", { name: "Cancel" }).click();
    await page.getByRole("button", { name: /Enter the token|Try again/ }).click();
    await enterToken(page, "wrong");
    await page.getByText("That token was not accepted.").waitFor();
    await enterToken(page);
    await page.getByText(text).waitFor();
    assert.deepEqual(page.errors, []);
    await page.close();
  }
});

test("the pages stay under a proxy's path", async () => {
  const base = await proxy(url);
  const page = await open("about:blank");
  const strays = [];
  page.on("request", (own) => own.url().startsWith(`${base}/`) || strays.push(own.url()));
  await page.goto(`${base}/#/runs?prefix=none`);
  assert.ok((await page.locator("code").textContent()).endsWith(`--push ${base}`));
  await page.getByRole("link", { name: "Play" }).click();
  await page.getByRole("link", { name: "easy" }).first().click();
  await page.getByText("moves 0").waitFor();
  await page.keyboard.press("o");
  await page.getByText("Beside the solver").click();
  await showsStep(page, 0);
  assert.deepEqual([strays, page.errors], [[], []]);
  await page.close();
});

test("trouble on the way to the service is told in plain words, and passes", async () => {
  const fault = {};
  const page = await open(`${await proxy(url, fault)}/`);
  await settled(page);
  for (const [status, tab, words] of [
    [502, "Runs", "The service does not answer."],
    [403, "Levels", "A proxy in front of the service refused"],
    [200, "Uploads", "did not come from bitgym"],
  ]) {
    fault.status = status;
    await page.getByRole("link", { name: tab }).click();
    await page.getByRole("alert").getByText(words).waitFor();
  }
  await page.route("**/api/**", (route) => route.abort());
  await page.getByRole("button", { name: "Try again" }).click();
  await page.getByRole("alert").getByText("The service does not answer.").waitFor();
  fault.status = undefined;
  await page.unrouteAll();
  await page.getByRole("heading", { name: "Uploads" }).waitFor();
  await page.close();
});
