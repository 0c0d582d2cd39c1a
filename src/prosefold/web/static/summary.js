// A summary's sentences, and where they lie in the document.
import { element } from "./dom.js";
import { hasWord, marked, spansIn } from "./text.js";

// The server's answer as { text, lines, marks }, with spans as JavaScript counts them.
export function readSummary(answer, documentText) {
  const [inSummary, inDocument] = [spansIn(answer.summary), spansIn(documentText)];
  const phrases = answer.phrases.map((phrase) => ({
    ...phrase,
    span: inSummary(phrase.span),
    source: phrase.source && inDocument(phrase.source),
    sentence: phrase.sentence && inDocument(phrase.sentence),
  }));
  const lines = Array.from(answer.summary.matchAll(/[^\n]+/g), ({ index, 0: text }) => ({
    span: [index, index + text.length],
    phrases: phrases.filter(({ span }) => index <= span[0] && span[0] < index + text.length),
  }));
  const marks = lines.flatMap((line, number) => marksOf(line.phrases, number, documentText));
  return { text: answer.summary, notes: answer.notes, lines, marks };
}

// What the phrases leave of their sentence is cut. Only a model that quotes names a sentence.
function marksOf(phrases, line, documentText) {
  const kept = phrases.filter(({ source }) => source).map(({ source }) => ({ span: source, kind: "kept", line }));
  const whole = phrases.at(-1)?.sentence;
  if (!whole) return kept;
  const edges = [whole[0], ...kept.flatMap(({ span }) => span).map((edge) => Math.max(edge, whole[0])), whole[1]];
  const gaps = edges.flatMap((start, index) => (index % 2 || start >= edges[index + 1] ? [] : [[start, edges[index + 1]]]));
  return [...kept, ...gaps.map((span) => ({ span, kind: documentText.slice(...span).trim() ? "cut" : "kept", line }))];
}

export function sentenceElement(summary, line) {
  const made = element("div", { className: "sentence", dir: "auto", tabIndex: 0, role: "button" });
  made.append(...marked(summary.text, line.phrases, phraseElement, line.span));
  const page = line.phrases.find((phrase) => phrase.page)?.page;
  if (page) made.dataset.page = `p.\u00a0${page}`; // drawn by the style sheet, so never copied
  return made;
}

function phraseElement([phrase], text) {
  const made = element("span", {}, text);
  made.classList.toggle("generated", !phrase.source && hasWord(text));
  made.classList.toggle("splice", phrase.splice);
  return made;
}
