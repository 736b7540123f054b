// The page's side of the worker: calls as promises, and two ways to stop one.

export class Engine {
  #worker;
  #calls = new Map();
  #lastCall = 0;

  /**
   * Calls a function of worker.js, and gives `watch` its progress. A fault is `{ message, line }`.
   *
   * A busy worker reads no messages, and shared memory needs headers that a plain file server does not send. So each
   * call has a lease, a URL that the worker can look at without waiting, and that `stop` revokes.
   */
  call(name, argument, watch) {
    const [id, lease] = [++this.#lastCall, URL.createObjectURL(new Blob())];
    this.#worker ??= this.#start();
    this.#worker.postMessage({ id, name, argument, lease });
    const settled = new Promise((resolve, reject) => this.#calls.set(id, { resolve, reject, watch, lease }));
    return settled.finally(() => {
      this.#calls.delete(id);
      URL.revokeObjectURL(lease);
    });
  }

  /** Asks a run to end soon, with the draws that it has. */
  stop() {
    this.#calls.forEach(({ lease }) => URL.revokeObjectURL(lease));
  }

  /** Ends the worker now. The next call starts another. */
  abandon(message) {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#calls.forEach(({ reject }) => reject({ message, abandoned: true }));
  }

  #start() {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    worker.addEventListener("message", ({ data: { id, progress, fault, result } }) => {
      const call = this.#calls.get(id);
      if (progress) call?.watch?.(progress);
      else if (fault) call?.reject(fault);
      else call?.resolve(result);
    });
    worker.addEventListener("error", (event) => {
      event.preventDefault();
      this.abandon(explain(event.message));
    });
    return worker;
  }
}

/** WebAssembly says little when it runs out of room. */
function explain(crash = "its files could not be loaded") {
  const advice = "The manychain command has more room.";
  if (/call stack|recursion/.test(crash)) return `The program nests too deeply for a browser. ${advice}`;
  if (/unreachable|memory|allocat|capacity/i.test(crash)) return `The browser ran out of memory. ${advice}`;
  return `manychain failed: ${crash}`;
}
