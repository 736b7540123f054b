// The form and the data files, and the request that they add up to.

import { Editor } from "./editor.js";
import { $, element } from "./elements.js";

export const form = $("inputs");
export const editor = new Editor($("editor"));

const fields = [...form.querySelectorAll("[name]:not([name=device], [name=program])")];

let files = [];
/** What an example brought. It makes way for the user's own, unless they have changed it. */
let brought = { files: [], fields: {} };
/** The program as it was last loaded. */
let loaded = "";

export const isEdited = () => form.program.value !== loaded;

/** Empties the form but for the device, and fills it from an entry of examples.js. */
export async function loadExample({ folder, ...given }) {
  const program = await fetchProgram(folder ?? ".", folder ? "model.stan" : "blank.stan");
  brought = { files: [], fields: given };
  if (folder) {
    const settings = Object.entries(JSON.parse(await (await fetchFile(`${folder}/settings.json`)).text()));
    brought.fields.set = settings.map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join("\n");
    brought.files = [await fetchFile(`${folder}/data.csv`)];
  }
  for (const field of fields) field.value = brought.fields[field.name] ?? "";
  // Nothing that bears on the run starts out of sight.
  for (const section of form.querySelectorAll("details")) {
    section.open = fields.some((field) => field.value && section.contains(field));
  }
  setFiles(brought.files);
  setProgram(program);
}

/** A Stan file replaces the program, and any other file is data. */
export async function addFiles(added) {
  const program = added.find((file) => /\.stan$/i.test(file.name));
  const data = added.filter((file) => !/\.stan$/i.test(file.name));
  if (program && mayReplaceProgram()) {
    setProgram(await program.text());
    setFiles(files.filter((file) => !brought.files.includes(file)));
    dropBrought(Object.keys(brought.fields));
  }
  // The example's values would override those in the user's JSON.
  if (data.some((file) => /\.json$/i.test(file.name))) dropBrought(["set", "bind"]);
  const stays = (file) => !brought.files.includes(file) && !data.some(({ name }) => name === file.name);
  if (data.length > 0) setFiles([...files.filter(stays), ...data]);
}

export function mayReplaceProgram() {
  return !isEdited() || confirm("Replace the program that you have edited?");
}

/** What the worker runs. Its other side is `Request` in web/src/request.rs. */
export function gather() {
  const number = (name) => (form[name].value === "" ? null : form[name].valueAsNumber);
  const request = {
    program: form.program.value,
    ...Object.fromEntries(["set", "bind", "labels", "vary", "priors", "bands"].map((name) => [name, lines(name)])),
    variables: form.variables.value
      .split(/,(?![^[]*\])/)
      .map((name) => name.trim())
      .filter(Boolean),
    missing_as_nan: form.missing.value === "nan",
    decimal: form.decimal.value || null,
    device: form.device.value,
    ess: number("ess"),
    target_accept: number("target_accept"),
    seed: number("seed") ?? crypto.getRandomValues(new Uint32Array(1))[0],
  };
  return { request, files };
}

function lines(name) {
  return form[name].value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
}

function dropBrought(names) {
  for (const name of names) if (form[name].value === brought.fields[name]) form[name].value = "";
}

function setProgram(text) {
  form.program.value = text;
  loaded = form.program.value;
  form.program.dispatchEvent(new Event("input"));
}

/** The editor holds one file, so what an example includes is written out in it. */
async function fetchProgram(folder, name) {
  const parts = (await (await fetchFile(`${folder}/${name}`)).text()).split(/^ *#include (\S+)\n/m);
  return (await Promise.all(parts.map((part, index) => (index % 2 ? fetchProgram(folder, part) : part)))).join("");
}

async function fetchFile(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`${path} could not be loaded.`);
  return new File([await response.blob()], path.split("/").pop());
}

function setFiles(chosen) {
  files = chosen;
  $("files").replaceChildren(...files.map(chip));
}

function chip(file) {
  const onclick = () => setFiles(files.filter((other) => other !== file));
  const remove = element(
    "button",
    { type: "button", className: "link", ariaLabel: `Remove ${file.name}`, onclick },
    "×",
  );
  const size = file.size < 1e6 ? `${Math.ceil(file.size / 1e3)} kB` : `${(file.size / 1e6).toFixed(1)} MB`;
  return element("li", {}, file.name, element("small", {}, size), remove);
}
