// The result's pane: faults, notes, the verdict, the downloads and the report.

import { $, element, fill } from "./elements.js";
import { editor } from "./inputs.js";

/** The sandbox hides the report's height from the page, which on a phone makes the frame just that tall. */
const TELL_HEIGHT = `<script>
  new ResizeObserver(() => parent.postMessage(document.body.offsetHeight + 2, "*")).observe(document.body);
</script>`;

addEventListener("message", ({ source, data }) => {
  if (source === $("report")?.contentWindow) $("report").style.setProperty("--report-height", `${Number(data)}px`);
});

export function clear() {
  for (const id of ["welcome", "fault", "outcome", "notes", "test-result"]) $(id).hidden = true;
  $("report")?.remove();
  $("notes").open = true;
  $("notes").lastElementChild.replaceChildren();
  editor.mark(undefined);
}

export function addNote(note) {
  const [summary, list] = $("notes").children;
  list.append(element("div", {}, note));
  summary.textContent = `Notes and printed output (${list.children.length})`;
  $("notes").hidden = false;
}

/** Shows a fault in the element of this id, and marks its line in the editor. */
export function showFault(id, { message, line }) {
  const onclick = () => editor.goTo(line);
  const link = element("button", { type: "button", className: "link", onclick }, `Go to line ${line}`);
  fill(id, message, ...(line ? [link] : []));
  editor.mark(line);
}

export function showVerdict(text, passed) {
  fill("verdict", text);
  $("downloads").replaceChildren();
  $("verdict").className = passed ? "" : "failed";
  $("outcome").hidden = false;
}

/** Adds a button that saves a file. `make` gives its contents, or nothing if that fails. */
export function offer({ title, name }, make) {
  const onclick = async () => save(name, await make());
  $("downloads").append(element("button", { onclick, title: `Save ${name}` }, `↓ ${title}`));
}

export function showReport(html) {
  // Each report has a frame of its own: Chromium leaves one blank if it is given new text while hidden.
  const sandbox = "allow-scripts allow-downloads";
  $("result").append(element("iframe", { id: "report", title: "Report", sandbox, srcdoc: html + TELL_HEIGHT }));
  $("notes").open = false;
  offer({ title: "Report", name: "report.html" }, () => new Blob([html], { type: "text/html" }));
}

function save(download, blob) {
  if (!blob) return;
  const href = URL.createObjectURL(blob);
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
