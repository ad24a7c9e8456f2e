// A service with some episodes in it, and a browser to look at it with.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { findChromium } from "./playing.js";

export const target = resolve(process.env.CARGO_TARGET_DIR ?? "target");
const binary = join(target, "debug/bitgym");
export const folder = mkdtempSync(join(tmpdir(), "bitgym-"));
// Only at the exit have the browsers and services stopped writing there.
process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));

export function bitgym(command, ...more) {
  return execFileSync(binary, [...command.split(" "), ...more], { cwd: folder, stdio: "pipe" });
}

export const serve = (...flags) => start("serve", "--port", "0", "--data", "data", ...flags);

/** Runs a command that serves, and gives its address. */
export const start = async (...words) => (await launch(...words)).url;

/** As `start`, and also gives the process. */
export async function launch(...words) {
  const env = { ...process.env, XDG_DATA_HOME: join(folder, "home") };
  const server = spawn(binary, [...words, "--json"], {
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "ignore"],
  });
  after(() => server.kill());
  return { server, url: JSON.parse(await once(server.stdout, "data")).url };
}

/**
 * A proxy on loopback that has the service under `/lab/bitgym`, and gives that address. While
 * `fault.status` is set, it answers the API with that status and a page of its own.
 */
export async function proxy(url, fault = {}) {
  const server = createServer((asked, answer) => {
    const path = asked.url.match(/^\/lab\/bitgym(\/.*)/)?.[1];
    if (!path) return answer.writeHead(404).end();
    if (fault.status && path.startsWith("/api/"))
      return answer.writeHead(fault.status).end("<h1>proxy</h1>");
    const onward = request(url + path, { method: asked.method, headers: asked.headers }, (own) =>
      own.pipe(answer.writeHead(own.statusCode, own.headers)),
    );
    asked.pipe(onward.on("error", () => answer.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/lab/bitgym`;
}

/** The browser finds this name on loopback, but does not take it for a secure context. */
export const LAN_HOST = "lab.test";

/**
 * Gives a function that opens a page, which collects its errors. With `blocksStorage` the browser
 * refuses all site data. The option `beside` makes the page another tab of that page's window.
 */
export async function browse({ blocksStorage = false } = {}) {
  const args = [`--host-resolver-rules=MAP ${LAN_HOST} 127.0.0.1`];
  const setup = { executablePath: findChromium(), args };
  const browser = await (blocksStorage ? withoutStorage(setup) : chromium.launch(setup));
  after(() => browser.close());
  return async (url, options) => {
    const own = { reducedMotion: "reduce", ...options };
    const context = blocksStorage
      ? browser
      : (options?.beside?.context() ?? (await browser.newContext(own)));
    const page = await context.newPage();
    page.errors = [];
    page.on("pageerror", (error) => page.errors.push(error.message));
    page.setDefaultTimeout(20_000);
    await page.goto(url);
    return page;
  };
}

/** A profile with the setting "Don't allow sites to save data". Its pages are tabs of one window. */
function withoutStorage(launch) {
  const profile = mkdtempSync(join(folder, "profile-"));
  const preferences = { profile: { default_content_setting_values: { cookies: 2 } } };
  mkdirSync(join(profile, "Default"));
  writeFileSync(join(profile, "Default", "Preferences"), JSON.stringify(preferences));
  return chromium.launchPersistentContext(profile, { ...launch, reducedMotion: "reduce" });
}

/** Drops a file on a page. */
export const drop = (page, path) =>
  page.evaluate(
    ([name, base64]) => {
      const dataTransfer = new DataTransfer();
      const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
      dataTransfer.items.add(new File([bytes], name));
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
    },
    [basename(path), readFileSync(path, "base64")],
  );

export const settled = (page) => page.waitForSelector('main[aria-busy="false"]');
export const cells = (page, title) => page.locator(`td[data-title="${title}"]`).allTextContents();
export const showsStep = (page, step) =>
  page.locator(".controls output", { hasText: new RegExp(`^${step} /`) }).waitFor();
