// Making elements. Users' text only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Setting the same text again would move the caret, or have a screen reader repeat it.
export function set(target, property, value) {
  if (target[property] !== value) target[property] = value;
}
export const say = (id, text) => set(byId(id), "textContent", text);
export const show = (id, shown) => set(byId(id), "hidden", !shown);

// Runs `draw` only when its arguments are other objects than last time.
export function whenChanged(draw) {
  let last = null;
  return (...now) => {
    if (!last?.every((each, index) => each === now[index])) draw(...(last = now));
  };
}

export function offer(select, names) {
  select.append(...names.map((name) => new Option(name, name)));
  (select.closest("label") ?? select).hidden = names.length < 2;
}

export const counted = (count, unit) => `${count.toLocaleString("en")} ${unit}${count === 1 ? "" : "s"}`;

// The server's messages are clauses.
export function sentence(clause) {
  const opening = /^[a-z]+[ :]/.test(clause) ? clause[0].toUpperCase() + clause.slice(1) : clause;
  return clause && opening.replace(/(?<![.?])$/, ".");
}

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Over plain HTTP from another machine, only the old way is open.
  const [field, focused] = [element("textarea", { value: text }), document.activeElement];
  document.body.append(field);
  field.select();
  const done = document.execCommand("copy");
  field.remove();
  focused.focus();
  if (!done) throw new Error("refused");
}

export function copies(button, textNow) {
  button.addEventListener("click", async () => {
    button.textContent = await copy(textNow()).then(() => "Copied", () => "Not allowed");
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  return button;
}

// What is selected in a result is copied without its marks.
document.addEventListener("copy", (event) => {
  const selection = getSelection();
  const inField = event.target.closest?.("input, textarea");
  const results = [...document.querySelectorAll(".result, #reader")];
  if (inField || !results.some((result) => selection.containsNode(result, true))) return;
  event.clipboardData.setData("text/plain", selection.toString());
  event.preventDefault();
});

// One stop for Tab, and the arrow keys within.
export function arrowsMoveAmong(items) {
  const steps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
  items.forEach((item, index) => {
    item.tabIndex = index ? -1 : 0;
    item.addEventListener("focus", () => items.forEach((each) => (each.tabIndex = each === item ? 0 : -1)));
    item.addEventListener("keydown", (event) => {
      if (!(event.key in steps)) return;
      event.preventDefault();
      items[index + steps[event.key]]?.focus();
    });
  });
}
