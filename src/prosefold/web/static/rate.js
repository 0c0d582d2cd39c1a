// The Rate view. The server holds the ratings; `shown` is its last answer.
import { byId, element, say, sentence, set, show, whenChanged } from "./dom.js";
import { ask, call, Latest } from "./server.js";
import { viewState } from "./state.js";

const form = byId("rating-form");
const calling = new Latest(render);
const [state, update] = viewState(
  "rate",
  { name: "", shown: null, scores: {} }, // `name` is only what is typed; ratings go under shown.rater
  { criterion: 0 }, // the one that a digit key scores
  render,
);

function arrive(shown) {
  update({ shown, scores: shown.scores ?? {}, criterion: 0 });
  for (const id of ["rated-source", "nearest"]) byId(id).scrollTop = 0;
  byId("rate-status").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function goTo(rater, position) {
  calling.run(async (signal) => arrive(await ask("api/rate/next", { rater, position }, signal)));
}

// Catches up with the server, and keeps the scores that are chosen but not saved.
async function refresh(signal) {
  const { rater, position, item } = state.shown;
  const shown = await ask("api/rate/next", { rater, position }, signal);
  if (shown.item === item) update({ shown });
  else arrive(shown);
}

function save() {
  const { rater, item, saves, criteria } = state.shown;
  if (!item) return;
  const missing = Object.keys(criteria).filter((name) => !state.scores[name]);
  if (missing.length) return calling.stop(`choose a score for ${new Intl.ListFormat("en").format(missing)}`);
  calling.run(async (signal) => {
    try {
      arrive(await ask("api/rate", { rater, item, saves, scores: state.scores }, signal));
    } catch (error) {
      if (error.status === 409) await refresh(signal);
      throw error;
    }
  });
}

function scale([name, question], number) {
  const choices = [1, 2, 3, 4, 5].map((value) => {
    const input = element("input", { type: "radio", name, value });
    input.addEventListener("change", () => update({ scores: { ...state.scores, [name]: value }, criterion: number }));
    input.addEventListener("focus", () => update({ criterion: number }));
    return element("label", {}, input, String(value));
  });
  const legend = element("legend", {}, element("b", {}, name), " ", element("span", { className: "hint" }, question));
  return element("fieldset", {}, legend, element("div", { className: "scale" }, ...choices));
}

const renderItem = whenChanged((shown) => {
  if (!shown?.item) return;
  const isEssay = shown.task === "essay";
  form.className = shown.task;
  say("rated-kind", isEssay ? "Topics" : "Article");
  say("rated-source", isEssay ? shown.source.replaceAll("\n", " · ") : shown.source);
  say("rated-text", shown.text);
  show("nearest-part", shown.nearest.length);
  byId("nearest").replaceChildren(...shown.nearest.map((essay) => element("li", { dir: "auto" }, essay)));
  const ends = element("p", { className: "hint ends" }, element("span", {}, "1 is poor"), element("span", {}, "5 is excellent"));
  byId("criteria").replaceChildren(...Object.entries(shown.criteria).map(scale), ends);
});

function render() {
  const { shown, scores } = state;
  show("rater-form", !shown);
  show("rating-form", shown);
  set(byId("rater"), "value", state.name);
  say("rater-problem", shown ? "" : sentence(calling.error));
  say("rate-problem", shown ? sentence(calling.error) : "");
  if (!shown) return;
  renderItem(shown);
  say("rater-name", shown.rater);
  say("rate-status", shown.item ? `Text ${shown.position + 1} of ${shown.total}` : `All ${shown.total} are rated`);
  Object.assign(byId("rate-progress"), { max: shown.total, value: shown.done });
  show("rating", shown.item);
  show("finished", !shown.item);
  show("save", shown.item);
  show("next", shown.scores);
  byId("previous").disabled = !shown.position;
  const saved = shown.scores && `Saved as ${Object.keys(shown.criteria).map((name) => shown.scores[name]).join(", ")}.`;
  const keys = matchMedia("(hover: hover)").matches ? "The keys 1 to 5 choose, and Enter saves." : "";
  say("rate-hint", shown.item ? saved ?? keys : "");
  form.querySelectorAll("fieldset").forEach((group, number) => group.classList.toggle("current", number === state.criterion));
  for (const input of form.querySelectorAll("input")) input.checked = scores[input.name] === Number(input.value);
}

// The keys work wherever the focus is, since a click on the text takes it off the form.
function pressed(event) {
  const shortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!form.checkVisibility() || !state.shown.item || calling.busy || shortcut || event.target.closest("dialog")) return;
  const names = Object.keys(state.shown.criteria);
  if (/^[1-5]$/.test(event.key)) {
    const criterion = Math.min(state.criterion + 1, names.length - 1);
    update({ scores: { ...state.scores, [names[state.criterion]]: Number(event.key) } });
    const group = form.querySelectorAll("fieldset")[criterion];
    (group.querySelector(":checked") ?? group.querySelector("input")).focus();
  } else if (event.key === "Enter" && !event.target.closest("button, a")) {
    event.preventDefault();
    save();
  }
}

function download(name) {
  calling.run(async (signal) => {
    const href = URL.createObjectURL(await (await call(`api/rate/${name}`, null, signal)).blob());
    element("a", { href, download: name }).click(); // a plain link could not send the token
  });
}

export function startRating(served) {
  show("no-rating", !served.rating);
  if (!served.rating) return;
  byId("rater").addEventListener("input", ({ target }) => update({ name: target.value }));
  byId("rater-form").addEventListener("submit", (event) => {
    event.preventDefault();
    if (state.name.trim()) goTo(state.name);
    else calling.stop("type your name first");
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    save();
  });
  byId("change-rater").addEventListener("click", () => {
    calling.stop();
    update({ shown: null });
    byId("rater").select();
  });
  byId("previous").addEventListener("click", () => goTo(state.shown.rater, state.shown.position - 1));
  byId("next").addEventListener("click", () => goTo(state.shown.rater, state.shown.position + 1));
  for (const button of form.querySelectorAll("[data-export]")) {
    button.addEventListener("click", () => download(button.dataset.export));
  }
  document.addEventListener("keydown", pressed);
  if (state.shown) calling.run(refresh);
  else render();
}
