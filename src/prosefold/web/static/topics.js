// Topics as chips. What is being typed is the `draft`.
import { byId, element, set, whenChanged } from "./dom.js";

const SEPARATOR = /[,;，；、|\n\r\t]/;
// A comma after a digit may yet be inside "1,000"; one before three digits is.
const ENDS_A_TOPIC = /(?<!\d),|,(?!\d{0,2}$|\d{3}(?!\d))|[;，；、|\n\r\t]/;
const input = byId("topic");

function added(topics, typed) {
  const all = [...topics, ...typed.map((topic) => topic.trim().replace(/\s+/g, " ").replace(/^["“](.*)["”]$/, "$1"))];
  return all.filter((topic, index) => topic && all.findIndex((each) => each.toLowerCase() === topic.toLowerCase()) === index);
}

// The topics, with the draft as the last of them.
export const withDraft = ({ topics, draft }) => added(topics, `${draft} `.split(ENDS_A_TOPIC));

export function topicField(state, update) {
  function typed(text) {
    const parts = text.split(ENDS_A_TOPIC);
    update({ draft: parts.pop().trimStart(), topics: added(state.topics, parts) });
  }
  input.addEventListener("input", (event) => (event.isComposing ? update({ draft: input.value }) : typed(input.value)));
  input.addEventListener("compositionend", () => typed(input.value));
  input.addEventListener("paste", (event) => {
    const pasted = event.clipboardData.getData("text/plain");
    if (!SEPARATOR.test(pasted)) return;
    event.preventDefault(); // the field would turn a list's line ends into spaces
    typed(`${input.value.slice(0, input.selectionStart)}${pasted}${input.value.slice(input.selectionEnd)}\n`);
  });
  input.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" && state.draft.trim() && !event.ctrlKey && !event.metaKey) {
      update({ topics: withDraft(state), draft: "" });
    } else if (event.key === "Backspace" && !state.draft && state.topics.length && !event.repeat) {
      update({ topics: state.topics.slice(0, -1), draft: state.topics.at(-1) });
    } else return;
    event.preventDefault();
  });
  byId("topic-box").addEventListener("click", () => input.focus());

  const renderChips = whenChanged((topics) => {
    byId("topics").replaceChildren(...topics.map((topic, index) => {
      const remove = element("button", { type: "button", ariaLabel: `Remove ${topic}` });
      remove.addEventListener("click", () => update({ topics: topics.toSpliced(index, 1) }));
      return tinted(element("li", { className: "chip" }, topic, remove), index);
    }));
    input.placeholder = topics.length ? "Add a topic" : "Type a topic";
  });
  return () => {
    renderChips(state.topics);
    set(input, "value", state.draft);
  };
}

// A topic has one hue wherever it shows.
export function tinted(part, topicNumber) {
  part.style.setProperty("--hue", [185, 65, 300, 20, 250, 135][topicNumber % 6]);
  return part;
}
