// The Write view. New essays go above the earlier ones, which stay, marked.
import { byId, offer, say, sentence, set, show } from "./dom.js";
import { essayCard } from "./essay.js";
import { askForLines, Latest } from "./server.js";
import { viewState } from "./state.js";
import { topicField, withDraft } from "./topics.js";

const MOST_EARLIER = 20; // essays
const FIELDS = { words: "essay-words", samples: "samples", model: "essay-model", seed: "seed" };

let served = null;
const cards = new WeakMap(); // by essay, each of which is replaced and never changed
const writing = new Latest(render);
const [state, update] = viewState(
  "write",
  // `essays` are the last request's. Each has the server's fields, and `asked`, `seed` and `done`.
  { topics: [], draft: "", words: "", samples: "1", model: "", seed: "", essays: [], earlier: [] },
  { progress: null },
  render,
);
const renderTopics = topicField(state, update);

function wanted() {
  const model = served.essay.includes(state.model) ? state.model : served.essay[0];
  const seed = state.seed.trim() ? Number(state.seed) : null;
  return { topics: withDraft(state), words: Number(state.words) || null, model, seed };
}

function write() {
  const asked = wanted();
  update({ topics: asked.topics, draft: "" });
  if (!asked.topics.length) return writing.stop("type a topic first");
  if (!Number.isInteger(asked.seed ?? 0)) return writing.stop("the seed must be a whole number, or empty");
  const seed = asked.seed ?? Math.floor(Math.random() * 100_000);
  update({ essays: [], earlier: [...state.essays, ...state.earlier].slice(0, MOST_EARLIER), progress: null });
  writing.run(async (signal) => {
    const body = { ...asked, seed, samples: Number(state.samples) };
    for await (const { progress, text, done } of askForLines("api/write/live", body, signal)) {
      const finished = state.essays.filter((essay) => essay.done);
      const sofar = state.essays[finished.length]?.essay ?? "";
      const essay = { asked, seed, number: finished.length + 1, essay: sofar + text, ...done, done: Boolean(done) };
      update(progress ? { progress } : { progress: null, essays: [...finished, essay] });
    }
  });
}

function render() {
  const now = wanted();
  renderTopics();
  for (const [key, id] of Object.entries(FIELDS)) set(byId(id), "value", key === "model" ? now.model ?? "" : state[key]);
  show("stop", writing.busy);
  say("write-problem", sentence(writing.error));
  renderProgress(state.progress);

  const all = [...state.essays, ...state.earlier];
  show("no-essays", !all.length && !writing.busy);
  const shown = all.map((essay, index) => {
    if (!cards.has(essay)) cards.set(essay, essayCard(essay));
    const isLatest = index < state.essays.length;
    const sameSettings = JSON.stringify(essay.asked) === JSON.stringify(now);
    const underWay = isLatest && writing.busy && !essay.done;
    const labels = [!essay.done && !underWay && "Stopped", sameSettings ? !isLatest && "Earlier" : "Other settings"];
    const card = cards.get(essay);
    card.classList.toggle("stale", !isLatest || !sameSettings);
    card.ariaBusy = underWay;
    set(card.querySelector(".stale-mark"), "textContent", labels.filter(Boolean).join(" · "));
    return card;
  });
  // Cards that stay are not moved, so they keep their focus and selection.
  const list = byId("essays");
  for (const card of [...list.children]) if (!shown.includes(card)) card.remove();
  shown.forEach((card, index) => list.children[index] === card || list.insertBefore(card, list.children[index] ?? null));
}

function renderProgress(progress) {
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: bytes < 1e7 ? 1 : 0 })} MB`;
  const { stage, name, done, total } = progress ?? {};
  const status = {
    download: () => `Downloading ${name}: ${megabytes(total)}, needed only once.`,
    convert: () => "Preparing the model, only this once.",
  };
  show("working", writing.busy && !state.essays.length);
  say("write-status", status[stage]?.() ?? "Starting to write…");
  say("write-done", stage === "download" ? `${megabytes(done)} so far` : "");
  if (total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
}

export function startWriting(models) {
  served = models;
  offer(byId("essay-model"), served.essay);
  for (const [key, id] of Object.entries(FIELDS)) {
    byId(id).addEventListener("input", ({ target }) => update({ [key]: target.value }));
  }
  const form = byId("write-form");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    write();
  });
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    write();
  });
  byId("stop").addEventListener("click", () => {
    writing.stop();
    form.querySelector(".main").focus();
  });
  for (const suggestion of byId("suggestions").children) {
    suggestion.addEventListener("click", () => {
      update({ topics: [...state.topics, ...suggestion.textContent.split(", ")] });
      write();
    });
  }
  render();
}
