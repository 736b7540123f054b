// Runs the library away from the page. engine.js has the other side.

import init, * as manychain from "./manychain.js";

/** The least time between two reports of progress. */
const REPORT_MS = 100;

const loaded = init();
/** The last fit or sweep, which downloads are made from. */
let finished;

const functions = {
  adapter: () => manychain.adapter(),
  check: (program) => manychain.check(program),
  test: (_, watch) => manychain.test(watch),
  sample: async (inputs, watch) => keep(await (await job(inputs)).sample(watch)),
  sweep: async (inputs, watch) => keep(await (await job(inputs)).sweep(watch)),
  report: () => finished.report(),
  download: (file) => new Blob(finished.download(file)),
};

async function job({ request, files }) {
  finished?.free();
  finished = undefined;
  const contents = await Promise.all(files.map(read));
  return new manychain.Job(
    JSON.stringify(request),
    files.map((file) => file.name),
    contents,
  );
}

async function read(file) {
  try {
    return new Uint8Array(await file.arrayBuffer());
  } catch {
    throw { message: `${file.name} cannot be read. If it has changed since it was chosen, choose it again.` };
  }
}

function keep(run) {
  finished = run;
  return run.outcome();
}

/** Passes progress on, and tells the library whether to go on. */
function watcher(id, lease) {
  let [reported, wanted] = [0, true];
  return (progress) => {
    if (progress.note || progress.stage || performance.now() - reported > REPORT_MS) {
      postMessage({ id, progress });
      wanted &&= isHeld(lease);
      reported = performance.now();
    }
    return wanted;
  };
}

function isHeld(lease) {
  const request = new XMLHttpRequest();
  try {
    request.open("GET", lease, false);
    request.send();
    return true;
  } catch {
    return false;
  }
}

addEventListener("message", async ({ data: { id, name, argument, lease } }) => {
  try {
    await loaded;
    postMessage({ id, result: await functions[name](argument, watcher(id, lease)) });
  } catch (fault) {
    // The library's own faults are plain objects. After anything else, its memory cannot be trusted.
    if (fault instanceof Error) reportError(fault);
    else postMessage({ id, fault });
  }
});

addEventListener("unhandledrejection", (event) => reportError(event.reason));
