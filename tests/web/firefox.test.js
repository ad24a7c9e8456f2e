// A smoke test of the static site in Firefox. Playwright drives only its own build of that, so a
// script in the page plays, and reports to the host.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { host } from "./playing.js";
import { bitgym, folder, target } from "./rig.js";

const firefox = ["firefox-esr", "firefox"].find((name) => !spawnSync(name, ["--version"]).error);
const skip = !firefox && !process.env.CI && "it needs Firefox";

async function playInPage(keys) {
  const until = async (test) => {
    for (let i = 0; !test(); i++) {
      if (i > 600) throw new Error(`${test} in: ${document.body.innerText}`);
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  };
  const shows = (text) => until(() => document.body.innerText.includes(text));
  const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));
  await until(() => document.querySelectorAll(".sample canvas").length === 5);
  await until(() => navigator.serviceWorker.controller);
  for (const [hash, first, own, last] of [
    ["Lava/campaign", "moves 0", keys, "You won at par!"],
    ["Blast/classic", "into the gap", ["Enter"], "1,074"],
    ["Castle/agent", "Castle", [], "Value"],
    ["Sokoban/edit", "Still missing", [..."..", " ", ..."d, d.. "], "Par is 1."],
  ]) {
    location.hash = hash;
    await shows(first);
    own.forEach(press);
    await shows(last);
  }
  return "played";
}

test("the site plays in Firefox", { skip, timeout: 180_000 }, async (context) => {
  const site = await host(join(target, "site"));
  const keys = JSON.parse(bitgym("solve lava 01-run --json")).actions.map((it) => "wdsa"[it]);
  site.files["index.html"] =
    `${readFileSync(join(site.folder, "index.html"))}<script src="smoke.js"></script>`;
  site.files["smoke.js"] = `
    const report = (text) => fetch("report?" + encodeURIComponent(text));
    addEventListener("error", ({ message }) => report(message));
    (${playInPage})(${JSON.stringify(keys)}).then(report, report);`;
  const reported = new Promise((resolve) =>
    site.server.on("request", ({ url }) => url.includes("report?") && resolve(url.split("?")[1])),
  );
  // All but loopback goes to a proxy that is this host, so Firefox's own services reach nothing.
  const { port } = site.server.address();
  const proxies = ["http", "ssl"].flatMap((kind) => [
    [kind, "127.0.0.1"],
    [`${kind}_port`, port],
  ]);
  const preferences = [
    ["type", 1],
    ["failover_direct", false],
    ["allow_bypass", false],
    ...proxies,
  ];
  const lines = preferences.map(
    ([name, value]) => `user_pref("network.proxy.${name}", ${JSON.stringify(value)});`,
  );
  const profile = mkdtempSync(join(folder, "firefox-"));
  writeFileSync(join(profile, "user.js"), lines.join("\n"));
  const words = ["--headless", "--no-remote", "--profile", profile, `${site.url}?lang=en`];
  const browser = spawn(firefox, words, {
    stdio: "ignore",
    env: { ...process.env, HOME: profile },
  });
  context.after(() => browser.kill() && once(browser, "exit"));
  assert.equal(decodeURIComponent(await reported), "played");
});
