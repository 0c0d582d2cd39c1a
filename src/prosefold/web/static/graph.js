// An essay above its topic graph. Nodes are shaded by attention, and tied to the words that read them.
import { element, marked, whilePointedAt } from "./shared.js";

const SVG = "http://www.w3.org/2000/svg";

export function essayWithGraph(essay, open) {
  const topicsAlone = essay.topics.map((name) => ({ name, hop: 0, attention: 1, links: [] }));
  const nodes = essay.nodes.length ? essay.nodes : topicsAlone;
  const chips = new Map(nodes.map((node) => [node.name, chipFor(node)]));
  const ties = []; // [a word, the node that had most of its attention]
  const text = element("p", "prose result", ...marked(essay.essay, essay.words, (word, spelling) => {
    const made = element("span", "word", spelling);
    ties.push([made, chips.get(word.node ?? word.topic)]);
    return made;
  }));

  const rows = [...Map.groupBy(nodes, (node) => node.hop)].map(([hop, own]) => element(
    "div", "hop", element("span", "hint", hop ? `Hop ${hop}` : "Topics"),
    element("div", "chips", ...own.map((node) => chips.get(node.name))),
  ));
  const about = essay.nodes.length
    ? "The stronger a node's shade, the more attention it had. Point at a word or a node to see their ties."
    : "This model reads no graph. Point at a topic to see the words that lead to it.";
  const graph = element("details", "", element("summary", "", "Topic graph"), ...rows, element("p", "hint", about));
  graph.open = open;
  const lines = document.createElementNS(SVG, "svg");
  const whole = element("div", "figure", lines, text, graph);
  const edges = nodes.flatMap((node) => node.links.map(([from]) => [chips.get(from), chips.get(node.name)]));

  // With nothing pointed at, each node that the essay names is tied to its last mention.
  const mentions = new Map(ties.map(([word]) => [chipNamed(chips, word.textContent), word]));
  const named = [...mentions].filter(([chip]) => chip).map(([chip, word]) => [word, chip]);
  let pointed = null;
  function draw() {
    const shown = pointed ? ties.filter((tie) => tie.includes(pointed)) : named;
    const lit = new Set([pointed, ...shown.flat()]);
    for (const part of [...ties.map(([word]) => word), ...chips.values()]) part.classList.toggle("lit", lit.has(part));
    const near = (edge) => (edge.includes(pointed) ? "edge near" : "edge");
    lines.replaceChildren(...(graph.open ? [
      ...edges.map((edge) => curve(whole, ...edge, near(edge))),
      ...shown.map((tie) => curve(whole, ...tie, "tie")),
    ] : []));
  }
  for (const part of [...ties.map(([word]) => word), ...chips.values()]) {
    whilePointedAt(part, (on) => {
      pointed = on ? part : null;
      draw();
    });
  }
  new ResizeObserver(draw).observe(whole);
  return whole;
}

function chipFor(node) {
  const chip = element("span", node.hop ? "node" : "node topic", node.name);
  const links = node.links.map(([from, relation]) => `\n${relation}: ${from}`).join("");
  chip.title = `Attention up to ${Math.round(100 * node.attention)}%${links}`;
  chip.tabIndex = 0;
  chip.style.setProperty("--attention", `${Math.round(60 * Math.sqrt(node.attention))}%`);
  return chip;
}

function chipNamed(chips, word) {
  return chips.get(word) ?? chips.get(word.toLowerCase());
}

function curve(within, upper, lower, className) {
  const [frame, from, to] = [within, upper, lower].map((part) => part.getBoundingClientRect());
  const [x1, y1] = [from.x + from.width / 2 - frame.x, from.bottom - frame.y];
  const [x2, y2] = [to.x + to.width / 2 - frame.x, to.top - frame.y];
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", `M${x1},${y1} C${x1},${(y1 + y2) / 2} ${x2},${(y1 + y2) / 2} ${x2},${y2}`);
  path.setAttribute("class", className);
  return path;
}
