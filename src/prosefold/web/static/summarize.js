// The Summarize view. The summary follows the document and the length; nothing is submitted.
import { renderDocument, revealChosen, whenMarkClicked } from "./document.js";
import { byId, copies, counted, offer, say, sentence, set, show, whenChanged } from "./dom.js";
import { ask, call, Latest } from "./server.js";
import { viewState } from "./state.js";
import { readSummary, sentenceElement } from "./summary.js";
import { countWords } from "./text.js";

const LENGTHS = {
  words: [20, 30, 40, 50, 60, 80, 100, 125, 150, 200, 250, 300, 400, 500, 750, 1000],
  sentences: [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50],
};
const TYPING_PAUSE = 250; // milliseconds
const MOST_TO_EDIT = 200_000; // characters; past them a browser's editor is slow
const NO_MARKS = [];

let served = null;
const summarizing = new Latest(render);
const opening = new Latest(render);
const [state, update] = viewState(
  "summarize",
  // An open file stands in front of the typed text, which is still there when it is closed.
  { text: "", file: null, replaced: "", length: null, unit: "words", model: null },
  { summary: null, chosenLine: null, openingName: "", dragging: 0 },
  render,
);

// All that a summary depends on. One that was made from anything else is out of date.
function wanted() {
  const model = served.summary.includes(state.model) ? state.model : served.summary[0];
  const unit = served.count_sentences.includes(model) ? state.unit : "words";
  return { source: state.file ?? state.text, model, unit, length: unit === state.unit ? state.length : null };
}

function change(changes, pause = 0) {
  update({ ...changes, chosenLine: null });
  const asked = wanted();
  const { text, blocks, pages, format } = state.file ?? state;
  if (!text.trim()) {
    summarizing.stop();
    return update({ summary: null });
  }
  summarizing.run(async (signal) => {
    if (pause) await new Promise((resume) => setTimeout(resume, pause));
    const body = { text: text.toWellFormed(), blocks, pages, format, model: asked.model, [asked.unit]: asked.length };
    const answer = await ask("api/summarize", body, signal);
    update({ summary: { ...readSummary(answer, text), asked }, chosenLine: null });
  });
}

// Undo brings back what this replaces.
function replaceText(text) {
  opening.stop();
  if (text.length > MOST_TO_EDIT) return openFiles([new File([text], "Pasted text.txt")]);
  change({ text: text.replace(/\r\n?/g, "\n"), file: null, replaced: state.text || state.replaced });
  byId("document").scrollTop = 0;
}

function openFiles([file, ...others]) {
  location.hash = "#summarize";
  update({ openingName: file.name });
  opening.run(async (signal) => {
    if (others.length) throw new Error("open one file at a time; the command `prosefold summarize` takes several");
    if (file.size > served.most_file_bytes) throw new Error(`${file.name} is over ${served.most_file_bytes >> 20} MB; split it up`);
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`${file.name} is not a file that can be read; if it is a folder, open a file in it`);
    });
    const read = await ask(`api/document?${new URLSearchParams({ name: file.name })}`, file, signal);
    change({ file: { ...read, name: file.name } });
  });
}

// A reader's advice may name an option of the command, which the page lacks.
const aboutFile = (message) => sentence(message.replace("state it with --encoding", "save it as UTF-8").replace(", or state its --encoding", ""));

function choose(line) {
  update({ chosenLine: line });
  revealChosen();
}

const renderSize = whenChanged((text, file) => {
  const pages = file?.pages.length ? `${counted(file.pages.length, "page")} · ` : "";
  say("document-size", text.trim() && pages + counted(countWords(text), "word"));
});

const renderSentences = whenChanged((summary) => {
  const sentences = (summary?.lines ?? []).map((line) => sentenceElement(summary, line));
  sentences.forEach((shown, line) => {
    for (const name of ["click", "focus"]) shown.addEventListener(name, () => choose(line));
  });
  byId("summary").replaceChildren(...sentences);
  say("summary-notes", (summary?.notes ?? []).map(sentence).join(" "));
  show("no-summary", !summary);
  show("summary-key", sentences.length);
  show("key-cut", summary?.marks.some(({ kind }) => kind === "cut"));
  for (const kind of ["generated", "splice"]) show(`key-${kind}`, byId("summary").querySelector(`.${kind}`));
  byId("copy-summary").disabled = !sentences.length;
});

function render() {
  const { text, file, summary, chosenLine } = state;
  const now = wanted();
  const sameSource = summary?.asked.source === now.source;
  const stale = summary !== null && Object.keys(now).some((key) => now[key] !== summary.asked[key]);

  renderDocument(text, file, sameSource ? summary.marks : NO_MARKS, chosenLine);
  renderSize(file?.text ?? text, file);
  say("document-name", file?.name ?? "Document");
  byId("document-name").classList.toggle("file-name", file !== null);
  show("welcome", !file && !text);
  show("undo", !file && state.replaced);
  show("clear", !file && text);
  show("close", file);
  show("edit", file && file.text.length <= MOST_TO_EDIT);
  show("drop", state.dragging);
  say("file-status", opening.busy ? `Reading ${state.openingName}…` : (file?.notes ?? []).map(aboutFile).join(" "));
  say("file-problem", aboutFile(opening.error));

  renderSentences(summary);
  [...byId("summary").children].forEach((shown, line) => (shown.ariaPressed = line === chosenLine));
  byId("summary").classList.toggle("stale", stale);
  byId("summary").ariaBusy = summarizing.busy;
  show("summary-stale", stale || summarizing.error);
  show("retry", summarizing.error);
  say("summary-problem", sentence(summarizing.error));
  const size = summary && { words: countWords(summary.text), sentences: summary.lines.length };
  const sizeInWords = size && `${counted(size.words, "word")} · ${counted(size.sentences, "sentence")}`;
  say("summary-size", sizeInWords ?? (summarizing.busy ? "Summarizing…" : ""));
  renderLength(now, size);
}

function renderLength({ model, unit, length }, size) {
  const [steps, slider] = [LENGTHS[unit], byId("length")];
  const shown = length ?? size?.[unit]; // on Auto, the slider follows the summary
  slider.max = steps.length - 1;
  set(slider, "valueAsNumber", Math.max(0, steps.findLastIndex((step) => step <= (shown ?? steps[4]))));
  slider.ariaValueText = length ? `${length} ${unit}` : "automatic";
  say("length-value", length ? `${unit === "words" ? "≤ " : ""}${length}` : "");
  byId("auto").ariaPressed = !length;
  byId("unit").value = unit;
  byId("unit").disabled = !served.count_sentences.includes(model);
  byId("summary-model").value = model;
}

function listenToTheDocument() {
  const article = byId("article");
  article.addEventListener("input", () => {
    change({ text: article.value }, TYPING_PAUSE);
    opening.stop();
  });
  document.addEventListener("paste", (event) => {
    if (byId("summarize-view").hidden || event.target.closest?.("dialog")) return;
    const [text, files] = [event.clipboardData.getData("text/plain"), event.clipboardData.files];
    if (event.target === article && text && text.length <= MOST_TO_EDIT) return; // the editor's own
    event.preventDefault();
    if (text.trim()) replaceText(text);
    else if (files.length) openFiles(files);
  });
  byId("example").addEventListener("click", () => {
    opening.run(async (signal) => replaceText(await (await call("example.txt", null, signal)).text()));
  });
  byId("clear").addEventListener("click", () => {
    replaceText("");
    article.focus();
  });
  byId("undo").addEventListener("click", () => change({ text: state.replaced, replaced: state.text }));
  byId("edit").addEventListener("click", () => replaceText(state.file.text));
  byId("close").addEventListener("click", () => change({ file: null }));
  whenMarkClicked((line) => {
    update({ chosenLine: line });
    byId("summary").children[line].scrollIntoView({ block: "nearest" });
  });
}

function listenForFiles() {
  const picker = byId("file");
  byId("open").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    if (picker.files.length) openFiles(picker.files);
    picker.value = "";
  });
  // Each element that a drag crosses is entered before the last is left, so they are counted.
  for (const [name, step] of [["dragenter", 1], ["dragleave", -1]]) {
    addEventListener(name, (event) => {
      if (event.dataTransfer.types.includes("Files")) update({ dragging: Math.max(0, state.dragging + step) });
    });
  }
  addEventListener("drop", (event) => {
    update({ dragging: 0 });
    if (event.dataTransfer.files.length) openFiles(event.dataTransfer.files);
  });
}

export function startSummarizing(models) {
  served = models;
  offer(byId("summary-model"), served.summary);
  listenToTheDocument();
  listenForFiles();
  byId("length").addEventListener("input", ({ target }) => {
    const { unit } = wanted();
    const isLong = state.file?.text.length > MOST_TO_EDIT; // then it is not sent for every step of a drag
    change({ unit, length: LENGTHS[unit][target.valueAsNumber] }, isLong ? TYPING_PAUSE : 0);
  });
  byId("auto").addEventListener("click", () => change({ length: null }));
  byId("unit").addEventListener("change", ({ target }) => change({ unit: target.value, length: null }));
  byId("summary-model").addEventListener("change", ({ target }) => change({ model: target.value }));
  byId("retry").addEventListener("click", () => change({}));
  copies(byId("copy-summary"), () => state.summary.text);
  change({});
}
