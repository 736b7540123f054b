// Drives the page as a user would. The screenshots that it leaves in target/web-test are for people to look at.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { root, scratch, withSite } from "./browser.js";

const DESKTOP = { viewport: { width: 1440, height: 900 } };
const PHONE = { viewport: { width: 375, height: 740 }, isMobile: true, hasTouch: true };

const example = (file) => readFileSync(path.join(root, "examples/parallel_lines", file), "utf8");
const field = (page, name) => page.locator(`[name=${name}]`);
const idle = (page) => page.locator("#sample:enabled").waitFor();
const report = (page) => page.frameLocator("#report");

/** Fills fields by their names, wherever they are folded away. */
async function fill(page, fields) {
  await idle(page);
  await page.evaluate(() => document.querySelectorAll("form details").forEach((section) => (section.open = true)));
  for (const [name, value] of Object.entries(fields)) {
    await (name === "device" ? field(page, name).selectOption(value) : field(page, name).fill(value));
  }
}

/** Starts from an empty form, with a program of the test's own. */
async function write(page, fields) {
  await idle(page);
  await page.selectOption("#example", "Start your own");
  await fill(page, { seed: "1", ...fields });
}

async function drop(page, name, text) {
  await page.evaluate(
    ([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      document.getElementById("drop").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    },
    [name, text],
  );
}

async function press(page, button) {
  await page.click(button);
  await idle(page);
}

async function download(page, title) {
  assert.equal(await page.locator("#fault:visible").allTextContents().then(String), "");
  const [file] = await Promise.all([page.waitForEvent("download"), page.click(`#downloads >> text=${title}`)]);
  return readFileSync(await file.path(), "utf8");
}

const summary = async (page) => JSON.parse(await download(page, "JSON"));

/** The fit has 4,000 effective draws, so a tenth of an sd is over six standard errors of a mean, and three of a tail. */
function assertExact(fit) {
  assert.deepEqual([fit.converged, fit.problems], [true, []]);
  for (const [name, exact] of Object.entries(JSON.parse(example("exact.json")))) {
    const { mean, sd, mcse_mean, quantiles } = fit.variables[name];
    const near = (found, wanted, allowed) =>
      assert.ok(Math.abs(found - wanted) < allowed, `${name}: ${found}, not ${wanted}`);
    near(mean, exact.mean, Math.min(4.5 * mcse_mean, 0.1 * exact.sd));
    near(sd, exact.sd, 0.06 * exact.sd);
    near(quantiles["0.05"], exact.q05, 0.15 * exact.sd);
    near(quantiles["0.95"], exact.q95, 0.15 * exact.sd);
  }
}

async function assertFitsAcross(page) {
  const overflow = () => document.documentElement.scrollWidth - document.documentElement.clientWidth;
  for (const frame of page.frames()) assert.equal(await frame.evaluate(overflow), 0);
}

test("parallel_lines from a dropped CSV runs on WebGPU, and gives the exact posterior", () =>
  withSite(async (page) => {
    await idle(page);
    assert.match(await page.textContent("#device"), /WebGPU is ready/);
    await page.screenshot({ path: scratch("desktop-start.png") });
    await drop(page, "mine.csv", example("data.csv"));
    assert.match((await page.locator("#files li").allTextContents()).join("|"), /^mine\.csv[^|]*$/);
    await fill(page, { seed: "1" });
    await press(page, "#sample");

    const fit = await summary(page);
    assert.deepEqual([fit.device.kind, fit.seed], ["gpu", 1]);
    assert.match(await page.textContent("#verdict"), /passes its checks.* on WebGPU/);
    assertExact(fit);

    const [header, ...rows] = (await download(page, "Draws"))
      .trim()
      .split("\n")
      .map((row) => row.split(","));
    const slopes = rows.map((row) => Number(row[header.indexOf("slope")]));
    assert.ok(Math.abs(slopes.reduce((sum, slope) => sum + slope) / slopes.length - fit.variables.slope.mean) < 1e-9);
    await report(page).getByRole("rowheader", { name: "intercepts[Control]", exact: true }).first().waitFor();
    assert.ok((await report(page).locator("figure").count()) >= 3);
    assert.match(await download(page, "Report"), /^<!DOCTYPE html>/);
    await assertFitsAcross(page);
    await page.screenshot({ path: scratch("desktop-fit.png") });
  }, DESKTOP));

test("without WebGPU the page says so and uses the CPU, on a phone too", () =>
  withSite(
    async (page) => {
      await idle(page);
      assert.match(await page.textContent("#device"), /WebGPU is not available.*CPU/);
      await page.screenshot({ path: scratch("phone-start.png"), fullPage: true });
      await fill(page, { seed: "1" });
      await press(page, "#sample");
      await report(page).locator("figure").first().waitFor();
      await page.screenshot({ path: scratch("phone-fit.png") });
      await assertFitsAcross(page);
      const fit = await summary(page);
      assert.equal(fit.device.kind, "cpu");
      assertExact(fit);
    },
    { ...PHONE, webgpu: false },
  ));

test("every example passes its checks, and shows its report", () =>
  withSite(async (page) => {
    await fill(page, { device: "cpu" });
    for (const title of await page.locator("#example option", { hasText: "Example" }).allTextContents()) {
      await page.selectOption("#example", title);
      await fill(page, { seed: "1", ess: "400" });
      await press(page, "#sample");
      assert.deepEqual((await summary(page)).problems, [], title);
      await report(page).locator("figure").first().waitFor({ state: "visible" });
    }
  }));

test("a sweep on WebGPU gives each setting its own posterior", () =>
  withSite(async (page) => {
    const program = "data { real y; } parameters { real mu; } model { mu ~ normal(0, 1); y ~ normal(mu, 1); }";
    await write(page, {
      program,
      set: "y = 4",
      priors: "mu ~ normal(0, scale)",
      vary: "scale = 0.5, 1, 2",
      ess: "1000",
    });
    await press(page, "#sweep");
    const sweep = JSON.parse(await download(page, "JSON"));
    assert.deepEqual([sweep.converged, sweep.device.kind], [true, "gpu"]);
    assert.deepEqual(
      sweep.settings.map(({ values }) => values.scale),
      [0.5, 1, 2],
    );
    for (const { values, variables } of sweep.settings) {
      assert.ok(Math.abs(variables.mu.mean - 4 / (1 + values.scale ** -2)) < 4.5 * variables.mu.mcse_mean);
    }
    await report(page).locator("figure").first().waitFor();
    await page.screenshot({ path: scratch("desktop-sweep.png") });
  }, DESKTOP));

for (const device of ["gpu", "cpu"]) {
  test(`stopping keeps the draws so far, on the ${device}`, () =>
    withSite(async (page) => {
      const program = "parameters { real x; } model { linspaced_vector(2000, -1, 1) ~ logistic(x, 1); }";
      await write(page, { program, device, ess: "5000000" });
      await page.click("#sample");
      await page.getByText(/Sampling: \d\d+ of/).waitFor();
      await page.screenshot({ path: scratch("desktop-running.png") });
      await press(page, "#stop");
      const fit = await summary(page);
      assert.deepEqual([fit.converged, fit.device.kind], [false, device]);
      assert.match(JSON.stringify(fit.problems), /interrupted/);
      assert.ok(Math.abs(fit.variables.x.mean) < 0.02);
    }, DESKTOP));
}

test("work that never looks up can be stopped, and the page still runs", () =>
  withSite(async (page) => {
    const endless =
      "transformed data { real sum_ = 0; for (i in 1:1000000) for (j in 1:1000000) sum_ += sin(sum_ + j); }";
    await write(page, { program: endless, device: "cpu" });
    await page.click("#sample");
    await page.getByText("Compiling").waitFor();
    await page.click("#stop");
    await press(page, "text=Stop now");
    assert.equal(await page.textContent("#fault"), "Stopped.");
    await fill(page, { program: "parameters { real x; } model { x ~ normal(3, 1); }" });
    await press(page, "#sample");
    assert.ok(Math.abs((await summary(page)).variables.x.mean - 3) < 0.1);
  }));

test("errors point at their line, and the user's text stays text", () =>
  withSite(async (page) => {
    await write(page, { program: "parameters {\n  real x;\n}\nmodel {\n  x ~ nomral(0, 1); // <img src=x>\n}" });
    await page.locator("#syntax:visible").waitFor();
    assert.match(await page.textContent("#syntax"), /nomral[^]*<img src=x>[^]*normal/);
    assert.match(await page.textContent("#editor .faulty"), /^ {2}x ~ nomral/);
    await page.screenshot({ path: scratch("desktop-error.png") });

    await fill(page, { program: "data {\n  int N;\n  vector<lower=0>[N] y;\n}" });
    await drop(page, "<img src=x>.csv", "y\n1\n-2\n");
    await press(page, "#sample");
    assert.match(await page.textContent("#fault"), /y\[2\]/);
    await page.click("#fault >> text=Go to line 3");
    assert.equal(await page.evaluate(() => document.activeElement.selectionStart), "data {\n  int N;\n".length);

    await fill(page, { set: "N 2" });
    await press(page, "#sample");
    assert.match(await page.textContent("#fault"), /"Values".*`N 2`/);
    assert.equal(await page.locator("main img").count(), 0);
  }, DESKTOP));

test("NUTS runs with no threads, on a dropped JSON file whose values replace the example's", () =>
  withSite(async (page) => {
    await fill(page, { device: "nuts", seed: "1", ess: "400" });
    await drop(page, "mine.json", JSON.stringify({ ...JSON.parse(example("data.json")), slope_scale: 1e-3 }));
    await press(page, "#sample");
    const fit = await summary(page);
    assert.deepEqual([fit.converged, fit.sampler], [true, "nuts"]);
    assert.ok(Math.abs(fit.variables.slope.mean) < 0.01);
  }));

test("a program that is too deep for a browser's stack gets a message, and the page still runs", () =>
  withSite(async (page) => {
    const program = (terms) =>
      `parameters { real x; } model { x ~ normal(3 ${"+ 0.0001 * sin(x) ".repeat(terms)}, 1); }`;
    await write(page, { program: program(900), device: "cpu" });
    await press(page, "#sample");
    assert.match(await page.textContent("#fault"), /nests too deeply/);
    await fill(page, { program: program(50) });
    await press(page, "#sample");
    assert.ok(Math.abs((await summary(page)).variables.x.mean - 3) < 0.1);
  }));
