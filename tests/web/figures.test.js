// The figures of runs, curves and leaderboards in real Chromium, held against the episodes.
// `tests/service/viewer_fixture.rs` says what is in the fixture.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bitgym, browse, cells, drop, folder, serve, settled } from "./rig.js";

const PHONE = { viewport: { width: 360, height: 740 } };
const LONG_NAME = "lava-with-a-long-name-that-differs-only-at-its-end-";
const [url, open] = [await serve(), await browse()];
await fetch(`${url}/api/v1/replays`, {
  method: "POST",
  body: readFileSync("tests/fixtures/runs.bgr"),
});
bitgym(`eval lava --agent solver --run ${LONG_NAME}1 --record solver.bgr`);

async function episodes(query, cursor) {
  const route = `episodes?${new URLSearchParams({ ...query, ...(cursor && { cursor }) })}`;
  const page = await (await fetch(`${url}/api/v1/${route}`)).json();
  return [...page.episodes, ...(page.next ? await episodes(query, page.next) : [])];
}
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const winRate = (all) =>
  `${(100 * mean(all.map(({ status }) => +(status === "won")))).toFixed(1)}%`;
const legend = (page) => page.locator(".card", { hasText: "Lava-v0" }).locator(".legend li");
const lines = (page) => page.locator("section", { hasText: "Lava-v0" }).locator(".chart g");

test("runs of one name stay apart, and each game has its own figures", async () => {
  const page = await open(`${url}/#/runs`);
  await settled(page);
  assert.deepEqual(await cells(page, "Run"), ["seed0 (second)", "seed0 (first)", "seed0 (first)"]);
  assert.deepEqual(await cells(page, "Game"), ["Lava-v0", "Blast-v0", "Lava-v0"]);
  const [second, blast, lava] = await Promise.all([
    episodes({ run: "second" }),
    episodes({ run: "first", game: "blast" }),
    episodes({ run: "first", game: "lava" }),
  ]);
  assert.deepEqual(await cells(page, "Won"), [winRate(second), "–", winRate(lava)]);
  const score = Math.round(mean(blast.map(({ score }) => score))).toLocaleString("en");
  assert.deepEqual(await cells(page, "Score"), ["–", score, "–"]);
  await page.getByRole("link", { name: "seed0 (second)" }).click();
  await page.getByText("Filter its episodes").click();
  await page.getByText("240 of 762 episodes match").waitFor();
  assert.equal(await page.locator("[name=run] :checked").textContent(), "seed0 (second)");
  await page.selectOption("[name=run]", { label: "seed0 (first)" });
  await page.getByText("522 of 762 episodes match").waitFor();
});

test("a point lists exactly its own episodes, whoever else played at that step", async () => {
  const [page, all] = [
    await open(`${url}/#/run?id=first`),
    await episodes({ run: "first", game: "lava" }),
  ];
  await settled(page);
  assert.deepEqual(await legend(page).allTextContents(), [
    "ppo · training",
    "rival · training",
    "ppo · test split",
  ]);
  for (const [line, player, split] of [
    [0, "ppo", "train"],
    [1, "rival", "train"],
    [2, "ppo", "test"],
  ]) {
    // The test's ring lies around the last point of its training.
    const { x, y, width, height } = await lines(page)
      .nth(line)
      .locator(".mark")
      .last()
      .boundingBox();
    await page.mouse.click(x + width / 2, split === "test" ? y + 2 : y + height / 2);
    await lines(page).nth(line).locator(".chosen").waitFor();
    const from = Number(new URLSearchParams(page.url().split("?")[1]).get("min_step"));
    const own = all.filter(
      (it) => it.player === player && it.split === split && it.training_step >= from,
    );
    assert.deepEqual(
      await cells(page, "Episode"),
      own.map(({ id }) => `#${id}`),
    );
    await page
      .getByRole("heading", { name: `${own.length} episodes from training step` })
      .waitFor();
    const title = await page.locator("g .chosen title").textContent();
    assert.ok(title.includes(`Win rate ${winRate(own)} over ${own.length} episodes`), title);
  }
});

test("where points are joined, steps over par are averaged over the wins", async () => {
  const page = await open(`${url}/#/run?id=first&metric=mean_excess`, PHONE);
  await settled(page);
  const all = await episodes({ run: "first", game: "lava", player: "ppo" });
  const wins = all.filter(({ status, split }) => status === "won" && split === "train");
  const groups = (await lines(page).first().locator("title").allTextContents()).map((title) => {
    const [shown, from, to] = title
      .replaceAll(",", "")
      .match(/par (\S+) .* (\d+) to (\d+)$/)
      .slice(1)
      .map(Number);
    const own = wins.filter(({ training_step: step }) => from <= step && step <= to);
    assert.ok(Math.abs(shown - mean(own.map(({ excess }) => excess))) < 0.006, title);
    return own;
  });
  assert.equal(groups.flat().length, wins.length);
  assert.ok(groups.some((own) => own.length > 1 && own.some(({ excess }) => excess > 0)));
});

test("runs that are ticked are laid over one another", async () => {
  const page = await open(`${url}/#/runs`);
  await page.getByLabel("Compare seed0 (first)").first().check();
  assert.ok(await page.getByLabel("Compare seed0 (first)").last().isChecked());
  await page.getByLabel("Compare seed0 (second)").check();
  await page.getByRole("link", { name: "Compare 2 runs" }).click();
  await legend(page).getByText("seed0 (second) · dqn · training").waitFor();
  const colors = await lines(page).evaluateAll((all) =>
    all.map((own) => own.getAttribute("color")),
  );
  assert.deepEqual([colors.length, new Set(colors).size], [4, 3]);
  await lines(page).last().locator("a").first().press("Enter");
  await page.getByText("episodes from training step 0").waitFor();
  assert.deepEqual(new Set(await cells(page, "Player")), new Set(["dqn"]));
  assert.deepEqual(page.errors, []);
});

test("a whole test that is not ranked says why", async () => {
  bitgym("eval lava --agent solver --seed 1 --run other-seed --record other.bgr");
  const page = await open(url);
  await drop(page, join(folder, "other.bgr"));
  await page.getByText(/The test of solver · other-seed is not ranked: .* seed 0/).waitFor();
});

test("a deletion names the entry that goes with it, and the file brings it back", async () => {
  const page = await open(url);
  await drop(page, join(folder, "solver.bgr"));
  await page.getByText("1,000 episodes, on a leaderboard").waitFor();
  const entry = `the leaderboard entry of solver · ${LONG_NAME}1 in Lava-v0`;
  const questions = [];
  page.on("dialog", (dialog) => questions.push(dialog.message()) && dialog.accept());
  const [episode] = await episodes({ run: `${LONG_NAME}1` });
  for (const [place, deleted, restored] of [
    [`watch?id=${episode.id}`, "1 episode", "1 new of 1,000"],
    ["uploads", "1,000 episodes", "1,000"],
    [`run?id=${episode.run_id}`, "1,000 episodes", "1,000"],
  ]) {
    await page.goto(`${url}/#/${place}`);
    await page.reload();
    await page.getByRole("button", { name: "Delete" }).first().click();
    await page.getByText(`Deleted ${deleted}, and ${entry}.`).waitFor();
    assert.ok(questions.pop().includes(`This also removes ${entry}`));
    await page.getByRole("link", { name: "Leaderboards" }).click();
    await page.getByText("No entries yet").waitFor();
    assert.ok(await page.locator(".notice").isHidden());
    await drop(page, join(folder, "solver.bgr"));
    await page
      .getByText(`is verified and stored: ${restored} episodes, on a leaderboard`)
      .waitFor();
  }
  await drop(page, join(folder, "solver.bgr"));
  await page.getByText("was here already: 1,000 episodes").waitFor();
  assert.deepEqual(page.errors, []);
});

test("any upload that an entry rests on warns, and none that has a copy", async () => {
  bitgym("eval lava --agent solver --epsilon 0.3 --run parts --record parts.bgr");
  bitgym("replay export parts.bgr --status lost --out lost.bgr");
  bitgym(`replay push parts.bgr lost.bgr --to ${url}`);
  const page = await open(`${url}/#/uploads`);
  async function question() {
    const asked = page.waitForEvent("dialog").then((it) => it.dismiss().then(() => it.message()));
    await page.getByRole("button", { name: "Delete" }).first().click();
    return asked;
  }
  assert.doesNotMatch(await question(), /leaderboard/);
  const [entry] = await episodes({ run: "parts", status: "lost", order: "asc" });
  await fetch(`${url}/api/v1/episodes/${entry.id}`, { method: "DELETE" });
  await page.reload();
  assert.match(await question(), /also removes the leaderboard entry of solver · parts/);
  await fetch(`${url}/api/v1/runs/parts`, { method: "DELETE" });
});

test("entries of one name show the options in which they differ", async () => {
  for (const flags of ["--seed 0", "-o size=12x12"])
    bitgym(`eval lava --agent solver --run sized ${flags} --push ${url}`);
  const page = await open("about:blank");
  // The solver plays alike at any size, so the second entry is made here.
  await page.route("**/leaderboards*", async (route) => {
    const json = await (await route.fetch()).json();
    const { entries } = json.leaderboards[0];
    const own = entries.find(({ run }) => run === "sized");
    entries.push({ ...own, options: { ...own.options, size: "16x16" } });
    await route.fulfill({ json });
  });
  await page.goto(`${url}/#/leaderboards`);
  await settled(page);
  const rows = (await cells(page, "Player")).filter((text) => text.includes("sized"));
  assert.deepEqual([rows.length, rows[1]], [2, "solver · sizedsize=16x16"]);
  await page.close();
  await fetch(`${url}/api/v1/runs/sized`, { method: "DELETE" });
});

test("on a phone no name is cut, no figure is hidden, and a board says how it ranks", async () => {
  bitgym(`eval lava --agent solver --run ${LONG_NAME}2 --push ${url}`);
  const page = await open(url, PHONE);
  for (const place of ["episodes", "runs", "run?id=first", "levels", "uploads", "leaderboards"]) {
    await page.goto(`${url}/#/${place}`);
    await page
      .locator(`main[data-page="${place.split("?")[0]}"] td`)
      .first()
      .waitFor();
    const cut = await page.locator("td:not(.blank)").evaluateAll((all) =>
      all
        .filter((cell) => {
          const { width, right } = cell.getBoundingClientRect();
          return (
            !width ||
            right > innerWidth ||
            (cell.scrollWidth > cell.clientWidth + 1 && !cell.matches(".opens"))
          );
        })
        .map((cell) => cell.textContent),
    );
    assert.deepEqual(cut, [], place);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, place);
  }
  await page
    .getByText("Ranked by most wins, then highest mean return, then fewest steps over par.")
    .waitFor();
  assert.deepEqual(await page.locator("td.deciding").allTextContents(), ["100.0%", "100.0%"]);
  await page.getByRole("link", { name: `${LONG_NAME}2` }).click();
  await page.getByText(/^1,000 of .* episodes match$/).waitFor();
});
