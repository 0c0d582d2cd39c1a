// The document, with what the summary kept and cut. Typed text is in an editor that is always
// open, whose marks lie on a copy behind it. A file is laid out by its blocks and pages.
import { byId, element, set, show, whenChanged } from "./dom.js";
import { marked, spansIn } from "./text.js";

const [scroller, article, backdrop, reader] = ["document", "article", "backdrop", "reader"].map(byId);
let parts = []; // of the file: { span, shown, hasMarks }

// Each of `marks` has a `span`, a `kind` ("kept" or "cut") and the `line` of the summary.
function markElement(marks, text) {
  const kept = marks.some(({ kind }) => kind === "kept");
  const made = element("mark", { className: kept ? "kept" : "cut" }, text);
  made.dataset.lines = marks.map(({ line }) => line).join(" ");
  return made;
}

const layOut = whenChanged((file) => {
  const [laid, inText] = [document.createDocumentFragment(), spansIn(file?.text ?? "")];
  const pages = inText(file?.pages ?? []);
  let [at, page] = [0, 0];
  parts = [];
  for (const block of file?.blocks ?? []) {
    const [end] = inText([block[1]]);
    while (at < end) {
      at += Math.max(0, file.text.slice(at, end).search(/\S/)); // a bullet comes before its block
      while (pages[page] <= at) laid.append(element("div", { className: "page" }, `Page ${++page}`));
      const span = [at, (at = Math.min(end, pages[page] ?? end))];
      const shown = element("p", { className: block[2], dir: "auto" }, file.text.slice(...span));
      parts.push({ span, shown, hasMarks: false });
      laid.append(shown);
    }
  }
  reader.replaceChildren(laid);
  reader.classList.toggle("long", parts.length > 300);
  scroller.scrollTop = 0;
});

const markFile = whenChanged((file, marks) => {
  for (const part of parts) {
    const own = marks.filter(({ span }) => span[0] < part.span[1] && part.span[0] < span[1]);
    if (own.length || part.hasMarks) part.shown.replaceChildren(...marked(file.text, own, markElement, part.span));
    part.hasMarks = own.length > 0;
  }
});

const markText = whenChanged((text, marks) => {
  backdrop.replaceChildren(...marked(text, marks, markElement), "\n"); // a last empty line counts
});

export function renderDocument(text, file, marks, chosenLine) {
  show("editor", !file);
  show("reader", file);
  set(article, "value", text);
  layOut(file);
  if (file) markFile(file, marks);
  else markText(text, marks);
  for (const mark of scroller.querySelectorAll("mark")) {
    mark.classList.toggle("lit", mark.matches(`[data-lines~="${chosenLine}"]`));
  }
}

export function revealChosen() {
  const lit = (reader.hidden ? backdrop : reader).querySelectorAll(".lit");
  if (!lit.length) return;
  const [frame, first, last] = [scroller, lit[0], lit[lit.length - 1]].map((part) => part.getBoundingClientRect());
  if (first.top >= frame.top && last.bottom <= frame.bottom) return;
  lit[0].scrollIntoView({ block: "center" });
  const room = Math.max(0, frame.height - (last.bottom - first.top));
  scroller.scrollTop += lit[0].getBoundingClientRect().top - scroller.getBoundingClientRect().top - room / 2;
}

// Calls `choose` with the summary's line when a marked stretch is clicked.
export function whenMarkClicked(choose) {
  scroller.addEventListener("click", (event) => {
    const mark = document.elementsFromPoint(event.clientX, event.clientY).find((under) => under.dataset.lines);
    if (mark) choose(parseInt(mark.dataset.lines));
  });
}
