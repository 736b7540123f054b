// Chromium's WGSL compiler is stricter than naga, above all about where a barrier may stand.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { withSite } from "./browser.js";

/** Runs in the page, on a device with WebGPU's default limits and no optional feature. */
async function complaints({ code, whole }) {
  globalThis.opened ??= await (await navigator.gpu.requestAdapter()).requestDevice();
  const module = opened.createShaderModule({ code });
  const { messages } = await module.getCompilationInfo();
  const found = messages.map(({ lineNum, message }) => `line ${lineNum}: ${message}`);
  if (found.length > 0 || !whole) return found;
  const pipeline = opened.createComputePipelineAsync({ layout: "auto", compute: { module } });
  return pipeline.then(
    () => [],
    (error) => [error.message],
  );
}

test("Chromium accepts the portable shaders of the examples, the benchmarks and the function suite", async () => {
  const folder = process.env.MANYCHAIN_SHADERS;
  assert.ok(folder, "web/test writes the shaders, and names their folder in MANYCHAIN_SHADERS");
  const names = readdirSync(folder);
  assert.deepEqual([...new Set(names.map((name) => name.split("_")[0]))].sort(), [
    "benchmark",
    "check",
    "example",
    "function",
  ]);

  await withSite(async (page) => {
    const racy = `@compute @workgroup_size(2)
      fn main(@builtin(local_invocation_index) thread: u32) { if thread == 0u { workgroupBarrier(); } }`;
    assert.match((await page.evaluate(complaints, { code: racy })).join(), /uniform control flow/);

    const faults = [];
    for (const name of names) {
      // A pipeline also holds a shader to the limits, but the software adapter takes too long to make them all.
      const whole = /^(benchmark|example)_.*_Single_/.test(name);
      const found = await page.evaluate(complaints, { code: readFileSync(path.join(folder, name), "utf8"), whole });
      faults.push(...found.map((complaint) => `${name}: ${complaint}`));
    }
    assert.deepEqual(faults, []);
  });
});
