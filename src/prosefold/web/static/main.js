// Each view has one state, and one `render` that makes the page match it.
import { byId, sentence } from "./dom.js";
import { call } from "./server.js";
import { startRating } from "./rate.js";
import { startSummarizing } from "./summarize.js";
import { startWriting } from "./write.js";

function showView() {
  const links = [...document.querySelectorAll("nav a")];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === chosen ? "page" : null;
    byId(`${link.hash.slice(1)}-view`).hidden = link !== chosen;
  }
}

// A missed drop would have the browser leave the page for the file.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

try {
  const served = await (await call("api/models")).json();
  addEventListener("hashchange", showView);
  showView();
  startSummarizing(served);
  startWriting(served);
  startRating(served);
} catch (error) {
  byId("page-problem").textContent = `${sentence(error.message)} Then reload this page.`;
}
