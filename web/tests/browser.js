// What the browser tests share: headless Chromium, a server on the loopback address, and the command.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const target = path.resolve(root, process.env.CARGO_TARGET_DIR ?? "target");

const SOFTWARE_WEBGPU = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--enable-unsafe-swiftshader"];
/** A software adapter on a busy machine is slow. */
const PATIENCE_MS = 240_000;

/** A path for a test's files, which are kept for whoever wants to look at them. */
export function scratch(name) {
  mkdirSync(path.join(target, "web-test"), { recursive: true });
  return path.join(target, "web-test", name);
}

/** Runs the command in the repository's root, and gives its standard output. */
export function manychain(...words) {
  const binary = process.env.MANYCHAIN ?? path.join(target, "debug", "manychain");
  return execFileSync(binary, words, { cwd: root, encoding: "utf8", maxBuffer: 1 << 28 });
}

/** Opens a page for `use`, and fails if a script throws or anything is asked of another origin. */
export async function withPage(url, use, { webgpu = true, ...context } = {}) {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: webgpu ? SOFTWARE_WEBGPU : ["--disable-gpu"] });
  try {
    const page = await browser.newPage(context);
    page.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.context().on("request", (request) => {
      const asked = new URL(request.url());
      if (asked.host && asked.origin !== new URL(url).origin) faults.push(`a request for ${asked}`);
    });
    await page.goto(url);
    await use(page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

/** The same on the built page, served as web/serve serves it. */
export async function withSite(use, options) {
  const words = ["-u", "-m", "http.server", "--bind", "127.0.0.1", "--directory", path.join(target, "site"), "0"];
  const server = spawn("python3", words, { stdio: ["ignore", "pipe", "ignore"] });
  try {
    const [greeting] = await once(server.stdout, "data");
    await withPage(`http://127.0.0.1:${/port (\d+)/.exec(greeting)[1]}/`, use, options);
  } finally {
    server.kill();
  }
}
