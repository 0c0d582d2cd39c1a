// A text beside columns of nodes. Choosing a node, or one of its words, lights them and ties them.
import { arrowsMoveAmong, element } from "./dom.js";
import { marked, spansIn } from "./text.js";

const SVG = "http://www.w3.org/2000/svg";

// `columns` are [title, nodes]. A node has a `name`, its words' `spans`, the names that its edges
// come `from`, a line `about` it, and `style(part)` for its chip and its words.
export function figure(text, columns, key) {
  const nodes = columns.flatMap(([, own]) => own);
  const [chips, words] = [new Map(), []];
  let [chosen, pointed] = [null, null];

  function part(tag, className, label, own) {
    const made = element(tag, { className, role: "button" }, label);
    own[0].style(made);
    for (const name of ["click", "focus"]) made.addEventListener(name, () => draw((chosen = own[0])));
    made.addEventListener("pointerenter", () => draw((pointed = own[0])));
    made.addEventListener("pointerleave", () => draw((pointed = null)));
    return made;
  }

  const inText = spansIn(text);
  const uses = nodes.flatMap((node) => node.spans.map((span) => ({ node, span: inText(span) })));
  const prose = element("p", { className: "prose result", dir: "auto" }, ...marked(text, uses, (covering, spelling) => {
    const own = covering.map(({ node }) => node);
    words.push({ own, shown: part("span", "word", spelling, own) });
    return words.at(-1).shown;
  }));
  for (const node of nodes) chips.set(node.name, part("span", "node", node.name, [node]));
  arrowsMoveAmong(words.map(({ shown }) => shown));
  arrowsMoveAmong([...chips.values()]);

  const caption = element("p", { className: "hint caption", role: "status" }, key);
  const graph = element("div", { className: "graph" }, element("div", { className: "columns" }, ...columns.map(([title, own]) => {
    return element("div", {}, element("h4", {}, title), element("div", { className: "nodes" }, ...own.map(({ name }) => chips.get(name))));
  })), caption);
  const lines = document.createElementNS(SVG, "svg");
  const whole = element("div", { className: "figure" }, lines, prose, graph);

  function draw() {
    const node = chosen ?? pointed; // a choice stays while the pointer travels
    const lit = words.filter(({ own }) => own.includes(node)).map(({ shown }) => shown);
    const chip = chips.get(node?.name);
    for (const each of whole.querySelectorAll(".word, .node")) each.classList.toggle("lit", each === chip || lit.includes(each));
    caption.textContent = node?.about ?? key;
    const edges = nodes.flatMap((to) => to.from.filter((name) => chips.has(name)).map((name) => [chips.get(name), chips.get(to.name)]));
    const beside = graph.offsetTop === 0; // on a phone it is below, and a tie would cross the text
    const [frame, margin] = [whole.getBoundingClientRect(), prose.getBoundingClientRect().right];
    lines.replaceChildren(
      ...edges.map((ends) => edge(frame, ends, ends.includes(chip))),
      ...(beside ? lit : []).map((word) => tie(frame, word, margin, chip)),
    );
  }
  whole.addEventListener("click", (event) => event.target.matches(".word, .node") || draw((chosen = null)));
  whole.addEventListener("keydown", (event) => event.key === "Escape" && draw((chosen = null)));
  new ResizeObserver(draw).observe(whole);
  return whole;
}

const middle = (box) => box.y + box.height / 2;

function edge(frame, ends, isNear) {
  const [from, to] = ends.map((end) => end.getBoundingClientRect());
  return line(frame, isNear ? "edge near" : "edge", [from.right, middle(from)], from.right, to);
}

// It runs between the text's lines as far as the margin, so that it strikes no word through.
function tie(frame, word, margin, chip) {
  const from = [...word.getClientRects()].at(-1) ?? frame;
  return line(frame, "tie", [from.right, from.bottom + 1], margin, chip.getBoundingClientRect());
}

// Level until `turn`, then a curve to the left of the box `to`.
function line(frame, className, [x, y], turn, to) {
  const path = document.createElementNS(SVG, "path");
  const at = (left, top) => `${left - frame.x},${top - frame.y}`;
  const half = (turn + to.left) / 2;
  path.setAttribute("d", `M${at(x, y)} L${at(turn, y)} C${at(half, y)} ${at(half, middle(to))} ${at(to.left, middle(to))}`);
  path.setAttribute("class", className);
  return path;
}
