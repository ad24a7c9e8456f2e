// A service with some episodes in it, and a browser to look at it with.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";

const binary = resolve(process.env.CARGO_TARGET_DIR ?? "target", "debug/bitgym");
export const folder = mkdtempSync(join(tmpdir(), "bitgym-"));
after(() => rmSync(folder, { recursive: true, force: true }));

export function bitgym(command, ...more) {
  return execFileSync(binary, [...command.split(" "), ...more], { cwd: folder, stdio: "pipe" });
}

export const serve = (...flags) => start("serve", "--port", "0", "--data", "data", ...flags);

/** Runs a command that serves, and gives its address. */
export async function start(...words) {
  const env = { ...process.env, XDG_DATA_HOME: join(folder, "home") };
  const server = spawn(binary, [...words, "--json"], {
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  after(() => server.kill());
  return JSON.parse(await once(server.stdout, "data")).url;
}

/** Gives a function that opens a page, which collects its errors. */
export async function browse() {
  const executablePath =
    process.env.CHROMIUM ??
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  after(() => browser.close());
  return async (url, options) => {
    const page = await browser.newPage({ reducedMotion: "reduce", ...options });
    page.errors = [];
    page.on("pageerror", (error) => page.errors.push(error.message));
    page.setDefaultTimeout(20_000);
    await page.goto(url);
    return page;
  };
}
