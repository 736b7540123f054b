// Joins the page's controls to the worker.

import { $, fill } from "./elements.js";
import { Engine } from "./engine.js";
import { EXAMPLES } from "./examples.js";
import { addFiles, form, gather, isEdited, loadExample, mayReplaceProgram } from "./inputs.js";
import * as result from "./result.js";

/** How long typing must pause before the program is checked. */
const PAUSE_MS = 500;

const engine = new Engine();
// The check has a worker of its own, so that it answers during a run and its crash loses no draws.
const checker = new Engine();
let [isBusy, isStopping] = [false, false];

/** Does one piece of work with the progress bar and the stop button, and shows its fault if it has one. */
async function busy(stage, work) {
  if (isBusy) return;
  setBusy(true);
  showProgress({ stage });
  try {
    return await work();
  } catch (fault) {
    result.showFault("fault", fault);
    if (fault.abandoned) $("downloads").replaceChildren();
  } finally {
    setBusy(false);
  }
}

function setBusy(now) {
  [isBusy, isStopping] = [now, false];
  for (const id of ["sample", "sweep", "test", "example"]) $(id).disabled = isBusy;
  $("stop").hidden = $("activity").hidden = !isBusy;
  $("stop").textContent = "Stop";
  $("result").ariaBusy = $("downloads").inert = isBusy;
}

function showProgress({ note, stage, step, done, planned }) {
  if (note) return result.addNote(note);
  $("doing").textContent = isStopping && !stage ? "Stopping…" : (stage ?? step);
  if (planned) $("progress").value = done / planned;
  else $("progress").removeAttribute("value");
}

/** The first press keeps the draws so far. The second is for work that does not look up, such as compiling. */
function stop() {
  if (isStopping) return engine.abandon("Stopped.");
  isStopping = true;
  engine.stop();
  $("stop").textContent = "Stop now";
  showProgress({});
}

async function run(name) {
  const started = performance.now();
  result.clear();
  $("result").scrollIntoView();
  const { converged, verdict, device, files } = await engine.call(name, gather(), showProgress);
  const seconds = ((performance.now() - started) / 1000).toFixed(1);
  const place = { gpu: " on WebGPU", cpu: " on the CPU" }[device] ?? "";
  result.showVerdict(`${verdict} It ran${place} for ${seconds} s.`, converged);
  for (const file of files) {
    result.offer(file, () => busy(`Writing ${file.name}`, () => engine.call("download", file.name)));
  }
  showProgress({ stage: "Drawing the report (“Show only” makes this quicker)" });
  result.showReport(await engine.call("report"));
  $("result").scrollIntoView();
}

async function testGpu() {
  result.clear();
  const { passed, text } = await engine.call("test", null, showProgress);
  result.showVerdict(passed ? "This GPU agrees with the CPU." : "This GPU failed some checks.", passed);
  fill("test-result", `${navigator.userAgent}\n${await gpuName()}\n${text}`);
}

async function gpuName() {
  const info = (await navigator.gpu.requestAdapter({ powerPreference: "high-performance" }))?.info;
  return info?.description || [info?.vendor, info?.architecture].filter(Boolean).join(" ") || "your GPU";
}

async function findDevice() {
  const { found, is_software, fault } = await engine.call("adapter");
  if (fault) {
    const why = isSecureContext ? fault : "browsers offer it only over https, or from localhost";
    $("device").textContent = `WebGPU is not available (${why}), so fits run on the CPU.`;
    form.device.value = "cpu";
    form.device.querySelector("[value=gpu]").disabled = true;
  } else {
    const caveat = is_software ? " That is software standing in for a GPU, so the CPU is quicker." : "";
    $("device").textContent = `WebGPU is ready, on ${await gpuName()}.${caveat}`;
  }
  $("test").hidden = !found;
}

async function checkProgram() {
  const program = form.program.value;
  const fault = await checker.call("check", program).catch((fault) => fault);
  if (program !== form.program.value) return;
  if (fault) return result.showFault("syntax", fault);
  fill("syntax");
}

function listen() {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    busy("Reading the data", () => run(event.submitter?.id ?? "sample"));
  });
  // A closed section would hide the field that the browser is complaining about.
  form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("sample").click();
  });
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  $("stop").addEventListener("click", stop);
  $("test").addEventListener("click", () => busy("Opening the GPU", testGpu));

  let pause;
  form.program.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(checkProgram, PAUSE_MS);
  });
}

function listenForFiles() {
  const showDragging = (isDragging) => document.body.classList.toggle("dragging", isDragging);
  const add = (files) => addFiles([...files]).catch((fault) => result.showFault("fault", fault));
  $("chooser").addEventListener("change", ({ target }) => {
    add(target.files);
    target.value = "";
  });
  addEventListener("dragleave", () => showDragging(false));
  for (const type of ["dragover", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      showDragging(type === "dragover");
      if (type === "drop") add(event.dataTransfer.files);
    });
  }
}

function offerExamples() {
  const menu = $("example");
  menu.append(...Object.keys(EXAMPLES).map((title) => new Option(title)));
  let shown = menu.value;
  menu.addEventListener("change", () => {
    if (mayReplaceProgram()) {
      shown = menu.value;
      busy("Loading", () => loadExample(EXAMPLES[shown]));
    } else {
      menu.value = shown;
    }
  });
  return loadExample(EXAMPLES[shown]);
}

listen();
listenForFiles();
await busy("Loading", () => Promise.all([offerExamples(), findDevice()]));
