import { byId, element, post, reporting } from "./shared.js";
import { essayWithGraph } from "./graph.js";

async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (unfinished + part.value).split("\n");
    unfinished = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

byId("write-form").addEventListener("submit", reporting(byId("write-status"), "Writing…", async () => {
  const response = await post("api/write/stream", {
    topics: byId("topics").value,
    samples: Number(byId("samples").value),
    seed: Number(byId("seed").value),
    model: byId("essay-model").value || null,
  });
  const [list, notes] = [byId("essays"), new Set()];
  list.replaceChildren();
  for await (const essay of jsonLines(response)) {
    if (essay.detail) throw new Error(essay.detail);
    const title = element("h2", "", `Essay ${list.children.length + 1}`);
    list.append(element("article", "card", title, essayWithGraph(essay, !list.children.length)));
    essay.notes.forEach((note) => notes.add(note));
  }
  return [...notes].join("; ");
}));
