import { byId, element, post, reporting } from "./shared.js";

const [form, status] = ["rating-form", "rate-status"].map(byId);
let current = null;

function scale(name, question) {
  const choices = [1, 2, 3, 4, 5].map((value) => {
    const input = Object.assign(document.createElement("input"), { type: "radio", name, value, required: true });
    return element("label", "", input, String(value));
  });
  const legend = element("legend", "", element("b", "", name), " ", element("span", "hint", question));
  return element("fieldset", "", legend, element("div", "scale", ...choices));
}

async function show(rater, response) {
  const next = await response.json();
  current = { rater, item: next.item };
  byId("rating").hidden = !next.item;
  if (!next.item) return `All ${next.total} are rated. Thank you.`;
  const isEssay = next.task === "essay";
  byId("rated-kind").textContent = isEssay ? "Topics" : "Article";
  byId("rated-source").textContent = isEssay ? next.source.replaceAll("\n", " · ") : next.source;
  byId("rated-text").textContent = next.text;
  byId("nearest-part").hidden = !next.nearest.length;
  byId("nearest").replaceChildren(...next.nearest.map((essay) => element("li", "", essay)));
  byId("criteria").replaceChildren(...Object.entries(next.criteria).map((pair) => scale(...pair)));
  form.querySelector("input").focus({ preventScroll: true });
  return `${next.done} of ${next.total} rated. Each is saved as you go, so stop whenever you like.`;
}

byId("rater-form").addEventListener("submit", reporting(status, "Loading…", async () => {
  const rater = byId("rater").value;
  return show(rater, await post("api/rate/next", { rater }));
}));

form.addEventListener("submit", reporting(status, "Saving…", async () => {
  const scores = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, Number(value)]));
  return show(current.rater, await post("api/rate", { ...current, scores }));
}));

form.addEventListener("keydown", (event) => {
  const group = event.target.closest("fieldset");
  if (!group || !/^[1-5]$/.test(event.key)) return;
  group.querySelector(`[value="${event.key}"]`).checked = true;
  (group.nextElementSibling?.querySelector("input") ?? form.querySelector("button")).focus();
});
