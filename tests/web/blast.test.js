// Blast's screen, by mouse, touch and keys.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PHONE, blastGrid, fingers, frames, press, touch } from "./playing.js";
import { browse, folder, serve, start } from "./rig.js";

const open = await browse();
const SIDEWAYS = { ...PHONE, viewport: { width: 740, height: 340 } };
const steps = (page) =>
  page.evaluate(async () => (await (await import("./play/api.js")).call("update")).steps);

/** Drags a slot's piece until the pointer is at a place on the board, in cells. */
async function drag(page, slot, place, isTouch) {
  const { at, tray } = await blastGrid(page);
  if (isTouch) return touch(page, tray[slot], at(...place));
  await page.mouse.move(...tray[slot]);
  await page.mouse.down();
  await page.mouse.move(...at(...place));
  await page.mouse.up();
}

test("Blast opens with its lesson, is dragged, and goes on after a reload in another language", async () => {
  const url = await serve();
  for (const options of [undefined, PHONE, SIDEWAYS]) {
    const page = await open(`${url}/play#Blast/classic`, options);
    await page.getByText("Put the first piece into the gap.").waitFor();
    // A finger holds a piece from below.
    await drag(page, 0, [4.5, options ? 8.6 : 7], options);
    await page.getByText("CLEAN SWEEP").waitFor();
    await page.goto(`${url}/play?lang=de#Blast/classic`);
    await page.getByText("Rekord 1.074").waitFor();
    await page.getByLabel("Mehr").click();
    await page.getByRole("button", { name: "Optionen" }).click();
    await page.getByLabel("Musik").uncheck();
    await page.getByRole("button", { name: "Schließen" }).click();
    await page.getByText("Neon Arcade").click();
    await page.getByText("in der dein nächstes Spiel beginnt").waitFor();
    assert.equal(await page.locator(".gallery button:disabled").count(), 18);
    await page.reload();
    await page.getByLabel("Mehr").click();
    await page.getByRole("button", { name: "Optionen" }).click();
    assert.deepEqual([await page.getByLabel("Musik").isChecked(), page.errors], [false, []]);
    await page.close();
  }
});

test("each world has a material of its own", async () => {
  const page = await open(`${await serve()}/play`);
  const count = await page.evaluate(async () => {
    const { blockPicture } = await import("./play/blast/materials.js");
    const all = Array.from({ length: 19 }, (_, i) => blockPicture(i, 40, "#fff").toDataURL());
    return new Set(all).size;
  });
  assert.equal(count, 19);
});

test("no tap, return to the tray, second finger or cancelled touch plays a piece", async () => {
  writeFileSync(join(folder, "tall.txt"), `${"........\n".repeat(8)}\n${"#\n".repeat(5)}\n#\n`);
  const url = await start("play", "blast", "--web", "--level", "tall.txt");
  for (const options of [PHONE, SIDEWAYS]) {
    const page = await open(url, { ...options, reducedMotion: "reduce" });
    await page.getByText("Neon Arcade").waitFor();
    const [{ at, tray }, send] = [await blastGrid(page), await fingers(page)];
    const picture = () => frames(page).then(() => page.$eval(".board", (it) => it.toDataURL()));
    const [before, cell] = [await picture(), at(1, 0)[0] - at(0, 0)[0]];
    const top = [tray[0][0], tray[0][1] - 1.15 * cell];
    await touch(page, top);
    await touch(page, tray[0], at(3.5, 6.6), top);
    await send("Start", tray[0]);
    await send("Move", at(3.5, 6.6));
    assert.notEqual(await picture(), before);
    await send("Start", at(3.5, 6.6), [...at(6.5, 7.6), 1]);
    await send("End", [...at(6.5, 7.6), 1]);
    await send("Cancel");
    assert.deepEqual([await steps(page), (await picture()) === before], [0, true]);
    await touch(page, tray[0], at(7.5, 8.6));
    assert.equal(await steps(page), 1, "the bottom right corner is in reach");
    await page.close();
  }
});

test("a second Enter spends no revive, and the end shows the goals beside the board", async () => {
  writeFileSync(join(folder, "stuck.txt"), `${"#.#.#.#.\n.#.#.#.#\n".repeat(4)}\n##\n\n#\n`);
  const url = await start("play", "blast", "--web", "--level", "stuck.txt");
  for (const options of [undefined, PHONE]) {
    const page = await open(url, options);
    await page.getByText("Neon Arcade 1/4").waitFor();
    if (options) await drag(page, 1, [3.5, 3.6], true);
    else await press(page, ["2", "ArrowUp", "Enter", "Enter"]);
    await page.locator(".panel button:enabled").first().waitFor();
    await press(page, ["Enter", "Space", "Escape"]);
    await page.reload();
    await page.getByRole("button", { name: "End the game" }).click();
    await page.getByText("Points to the next level: 9,999").waitFor();
    const [board, panel] = await Promise.all(
      [".board", ".panel"].map((it) => page.locator(it).boundingBox()),
    );
    assert.ok(board.height > 300 && board.y + board.height <= panel.y);
    const { episodes } = await (await fetch(new URL("api/v1/episodes?limit=1", url))).json();
    assert.deepEqual([episodes[0].status, episodes[0].steps, page.errors], ["lost", 2, []]);
    await page.close();
  }
});

test("a dropped piece stays on the board while the answer is on its way", async () => {
  const page = await open(`${await serve()}/play#Blast/classic`);
  await page.getByText("Put the first piece into the gap.").waitFor();
  const { tray } = await blastGrid(page);
  const isInTray = async () => {
    await frames(page);
    return page.$eval(
      ".board",
      (canvas, [x, y]) => {
        const box = canvas.getBoundingClientRect();
        return canvas.getContext("2d").getImageData(x - box.x + 9, y - box.y + 9, 1, 1).data[3] > 0;
      },
      tray[1],
    );
  };
  assert.ok(await isInTray());
  await page.route("**/play/call", () => {});
  await drag(page, 1, [3.1, 3.1], false);
  assert.ok(!(await isInTray()));
});

test("a stale page does not overwrite Blast's save", async () => {
  const url = `${await start("play", "--web")}#Blast/classic`;
  const [fresh, stale] = [await open(url), await open(url)];
  for (const page of [fresh, stale])
    await page.getByText("Put the first piece into the gap.").waitFor();
  await fresh.keyboard.press("Enter");
  await fresh.getByText("CLEAN SWEEP").waitFor();
  await stale.keyboard.press("n");
  await stale.getByText("has gone on elsewhere").waitFor();
  assert.equal(await steps(stale), 1);
  await Promise.all([fresh.close(), stale.close()]);
});
