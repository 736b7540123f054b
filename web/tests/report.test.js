// The command's report, opened as a file in a real browser.

import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { manychain, scratch, withPage } from "./browser.js";

const MARKUP = "</text></script><img src=x onerror=alert(1)>";
const LABELS = [MARKUP, `a ${"very ".repeat(200)}long name`, "$x^2$ & \u0001"];
const PROGRAM = `data { int N, G; array[N] int<lower=1, upper=G> group; vector[N] x, y; }
parameters { real slope; vector[G] a; }
model { slope ~ normal(0, 2); a ~ normal(0, 5); y ~ normal(a[group] + slope * x, 1); } // </pre><script>
generated quantities { vector[N] fitted = a[group] + slope * x; }`;

function report() {
  const [program, table, page, figures] = ["report.stan", "report.csv", "report.html", "figures"].map(scratch);
  const rows = Array.from({ length: 30 }, (_, row) => `${LABELS[row % 3]},${row / 10},${(row % 3) + Math.sin(row)}`);
  writeFileSync(program, PROGRAM);
  writeFileSync(table, ["group,x,y", ...rows].join("\n"));
  rmSync(figures, { recursive: true, force: true });
  const fit = ["sample", program, "--data", table, "--device", "cpu", "--seed", "1", "--ess", "400"];
  manychain(...fit, "--report", page, "--figures", figures, "--bands", "fitted ~ x | group, points y | group");
  return { url: pathToFileURL(page).href, figures };
}

/** The labels that reach past the edge of their chart. It runs in the page. */
function cutLabels() {
  const isCut = (text) => {
    const [box, chart] = [text, text.closest(".charts > svg, .legend > svg")].map((it) => it.getBoundingClientRect());
    return box.left < chart.left - 1 || box.right > chart.right + 1 || box.bottom > chart.bottom + 1;
  };
  return [...document.querySelectorAll("figure text")].filter(isCut).map((text) => text.textContent);
}

/** An SVG file as the browser reads it. It runs in the page. */
function parsed(text) {
  return new XMLSerializer().serializeToString(new DOMParser().parseFromString(text, "image/svg+xml"));
}

test("a report needs no network, keeps labels as text, fits a phone, and saves its figures", async () => {
  const { url, figures } = report();
  const use = async (page) => {
    assert.match(await page.textContent(".verdict"), /passes its checks/);
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await page.locator("script").count(), 1);
    assert.ok((await page.textContent("tbody")).includes(`a[${MARKUP}]`));
    assert.ok((await page.textContent("#bands-fitted .legend")).includes(MARKUP));

    for (const width of [360, 1200]) {
      await page.setViewportSize({ width, height: 800 });
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
      assert.deepEqual(await page.evaluate(cutLabels), []);
    }

    const all = await page.locator("figure").all();
    assert.equal(all.length, 11);
    for (const figure of all) {
      assert.ok((await figure.locator(".charts > svg").first().boundingBox()).height > 30);
      const [download] = await Promise.all([page.waitForEvent("download"), figure.locator("button").click()]);
      const files = [await download.path(), `${figures}/${download.suggestedFilename()}`];
      const [saved, written] = await Promise.all(
        files.map((file) => page.evaluate(parsed, readFileSync(file, "utf8"))),
      );
      assert.ok(saved.startsWith("<svg") && !saved.includes("parsererror"), saved);
      assert.equal(saved, written);
      // Chromium drops downloads that come faster than ten in a second.
      await page.waitForTimeout(150);
    }
  };
  await withPage(url, use, { webgpu: false, offline: true });
});
