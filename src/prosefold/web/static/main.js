import { byId } from "./shared.js";
import "./summarize.js";
import "./write.js";
import "./rate.js";

function showView() {
  const links = [...document.querySelectorAll("nav a")];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === chosen ? "page" : null;
    byId(`${link.hash.slice(1)}-view`).hidden = link !== chosen;
  }
}

addEventListener("hashchange", showView);
showView();

const served = await (await fetch("api/models")).json();
for (const task of ["summary", "essay"]) {
  byId(`${task}-model`).append(...served[task].map((name) => new Option(name, name)));
  byId(`${task}-model`).parentElement.hidden = served[task].length < 2;
}
byId(served.rating ? "rater-form" : "no-rating").hidden = false;
