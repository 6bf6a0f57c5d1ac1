// Where the reader is: a moment, and perhaps a pod or a node. It is all in the URL, so it can be shared.

import { h, having } from "./dom.js";

const SUBJECTS = ["pod", "node"];

export const here = () => Object.fromEntries(new URLSearchParams(location.search));

/** A null takes that part away. Naming a pod or a node takes the other away. */
export function urlOf(changes) {
  const place = here();
  if (SUBJECTS.some((subject) => subject in changes)) SUBJECTS.forEach((subject) => delete place[subject]);
  const parts = Object.entries({ ...place, ...changes }).filter(([, value]) => value !== null);
  return parts.length ? `?${new URLSearchParams(parts)}`.replaceAll("%2F", "/") : location.pathname;
}

export function go(changes) {
  history.pushState(null, "", urlOf(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

/** A link holds its changes and not a whole place, so it stays right as the slider moves. */
export const link = (description, changes, ...children) =>
  having(h(description, ...children), { href: urlOf(changes), changes });

export const podLink = (key) => link("a.name", { pod: key }, key);
export const nodeLink = (name) => link("a.name", { node: name }, name);

for (const type of ["pointerover", "focusin"]) {
  addEventListener(type, ({ target }) => {
    const anchor = target.closest?.("a");
    if (anchor?.changes) anchor.href = urlOf(anchor.changes);
  });
}

addEventListener("click", (event) => {
  const changes = event.target.closest("a")?.changes;
  if (!changes || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(changes);
});
