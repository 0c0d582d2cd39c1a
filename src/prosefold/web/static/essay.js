// An essay's card: its text beside its topics and concepts and, apart, the model's attention.
import { copies, counted, element, sentence } from "./dom.js";
import { figure } from "./figure.js";
import { countWords } from "./text.js";
import { tinted } from "./topics.js";

const listed = (names) => new Intl.ListFormat("en").format(names.map((name) => `“${name}”`));

export function essayCard(essay) {
  const { asked, seed, number } = essay;
  const about = [counted(countWords(essay.essay), "word"), asked.model, `seed ${seed}${number > 1 ? `, essay ${number}` : ""}`];
  const bar = element(
    "div", { className: "bar" },
    element("h3", {}, asked.topics.join(" · ")),
    element("span", { className: "stale-mark" }),
    element("span", { className: "hint grow" }, about.join(" · ")),
    copies(element("button", { className: "copy" }, "Copy"), () => essay.essay),
  );
  const card = element("article", { className: "card" }, bar);
  if (!essay.done) {
    card.append(element("div", { className: "figure" }, element("p", { className: "prose result", dir: "auto" }, essay.essay)));
    return card;
  }
  card.append(ties(essay), element("p", { className: "note" }, essay.notes.map(sentence).join(" ")));
  if (essay.words.some((word) => word.attended)) card.append(attention(essay));
  return card;
}

// A topic or a concept is tied to the words that spell it, and to nothing else.
function ties({ essay: text, mentions, concepts }) {
  const use = ({ spans }) => (spans.length ? `is used ${spans.length === 1 ? "once" : `${spans.length} times`}` : "is not used");
  const node = (tie, kind, about) => ({
    name: tie.name,
    spans: tie.spans,
    from: tie.topics,
    about,
    style: (part) => part.classList.add(kind, tie.spans.length ? "used" : "unused"),
  });
  const topics = mentions.map((tie, number) => {
    const made = node(tie, "topic", `The topic “${tie.name}” ${use(tie)}.`);
    return { ...made, style: (part) => made.style(tinted(part, number)) };
  });
  const offered = concepts.map((tie) => {
    return node(tie, "concept", `The concept “${tie.name}” comes from ${listed(tie.topics)}, and ${use(tie)}.`);
  });
  const columns = [["Topics", topics], ["Concepts offered", offered]].filter(([, nodes]) => nodes.length);
  return figure(text, columns, `Choose a topic${offered.length ? ", a concept" : ""} or a marked word to see its ties.`);
}

// As in TEGKE's case study: the graph in shades of green, beside the essay with its nodes in blue.
function attention({ essay: text, topics, words, nodes }) {
  const known = nodes.length ? nodes : topics.map((name) => ({ name, hop: 0, attention: 0, links: [] }));
  const names = new Set(known.map(({ name }) => name.toLowerCase()));
  const columns = [...Map.groupBy(known, (node) => node.hop)].map(([hop, own]) => [
    hop ? `Hop ${hop}` : "Topics",
    own.map(({ name, attention: most, links }) => {
      const spans = words.filter((word) => word.attended === name).map((word) => word.span);
      const peak = nodes.length ? `up to ${Math.round(100 * most)}% of the attention, and ` : "";
      return {
        name,
        spans,
        from: links.map(([from]) => from),
        about: `“${name}” had ${peak}the largest share for ${counted(spans.length, "word")}.`,
        style(part) {
          part.style.setProperty("--attention", `${Math.round(100 * Math.sqrt(most))}%`);
          part.classList.toggle("named", names.has(part.textContent.toLowerCase()));
        },
      };
    }),
  ]);
  const key = "Deeper green is more attention, and blue words are in the graph. Choose a word to see where the model looked as it wrote it.";
  return element(
    "details", { className: "attention" },
    element("summary", {}, "Attention", element("span", { className: "hint" }, " where the model looked, which need not be what a word means")),
    figure(text, columns, key),
  );
}
