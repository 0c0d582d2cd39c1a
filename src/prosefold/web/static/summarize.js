import { byId, element, marked, post, reporting, whilePointedAt } from "./shared.js";

const [form, article, source, status] = ["summarize-form", "article", "source", "summarize-status"].map(byId);
let summarized = "";

function setEditing(editing) {
  article.hidden = !editing;
  source.hidden = byId("edit").hidden = editing;
}

function light(span) {
  setEditing(false);
  source.replaceChildren(...marked(summarized, span ? [{ span }] : [], (_, text) => element("mark", "", text)));
  const lit = source.querySelector("mark");
  if (lit) source.scrollTop = lit.offsetTop - source.clientHeight / 3;
}

function phraseElement(phrase, text) {
  const isWord = /[\p{L}\p{N}]/u.test(text);
  const made = element("span", phrase.source ? "copied" : isWord ? "generated" : "", text);
  made.classList.toggle("splice", phrase.splice);
  if (phrase.splice) made.title = "This joins another sentence of the article";
  if (phrase.source && isWord) {
    made.tabIndex = 0;
    whilePointedAt(made, (on) => article.value === summarized && light(on && phrase.source));
  }
  return made;
}

form.addEventListener("submit", reporting(status, "Summarizing…", async () => {
  const text = article.value;
  const options = { words: Number(byId("summary-words").value) || null, model: byId("summary-model").value || null };
  const result = await (await post("api/summarize", { text, ...options })).json();
  const hadFocus = document.activeElement === article;
  summarized = text;
  byId("summary").replaceChildren(...marked(result.summary, result.phrases, phraseElement));
  byId("summary-key").hidden = false;
  light(null);
  if (hadFocus) byId("summary").querySelector("[tabindex]")?.focus();
  return result.notes.join("; ");
}));

const openFile = reporting(status, "Reading…", async (event) => {
  const [file] = (event.dataTransfer ?? event.target).files;
  article.value = (await (await post("api/text", file)).json()).text;
  byId("file").value = "";
  setEditing(true);
  setTimeout(() => form.requestSubmit());
});

byId("open").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", openFile);
form.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
form.addEventListener("drop", (event) => event.dataTransfer.files.length && openFile(event));
byId("edit").addEventListener("click", () => {
  setEditing(true);
  article.focus();
});
article.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
