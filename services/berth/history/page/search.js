// The search box. "/" reaches it, the arrow keys walk its matches, and Enter opens the first.

import { ask } from "./api.js";
import { byId, h } from "./dom.js";
import { here, link } from "./place.js";

const box = byId("search");
const list = byId("matches");
let searched = Promise.resolve();

async function search() {
  const query = box.value.trim();
  const entries = query ? await ask("search", { q: query, seq: here().seq }).then(entriesOf, (error) => [note(error.message)]) : [];
  if (query !== box.value.trim()) return;
  list.replaceChildren(...entries);
  list.hidden = !query;
}

const note = (text) => h("li.quiet", text);

function entriesOf(matches) {
  const entry = ({ kind, key, state }) =>
    link("a", { [kind.toLowerCase()]: key }, h("span.badge", kind), h("span.name", key), h("span.quiet", state));
  return matches.length ? matches.map((match) => h("li", entry(match))) : [note("No pod or node matches.")];
}

// One request at a time, each for whatever has been typed by then.
box.oninput = () => {
  const typed = box.value;
  searched = searched.then(() => typed === box.value && search());
};

byId("finder").onkeydown = (event) => {
  const stops = [box, ...list.querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  } else if (event.key === "Enter" && event.target === box) {
    searched.then(() => box.value && list.querySelector("a")?.click());
  } else if (event.key === "Escape") {
    list.hidden = true;
  }
};

addEventListener("click", ({ target }) => {
  list.hidden = target !== box || !box.value;
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === box) return;
  event.preventDefault();
  box.select();
});
