// Builds elements. A string only ever becomes a text node, so no name or label can turn into markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter(Boolean);

/** `description` is a tag and its classes, as in "li.line.later". Children that are falsy are left out. */
export function h(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ").trim();
  element.append(...present(children));
  return element;
}

export const having = Object.assign;

const shown = new WeakMap();

/** Leaves the element alone while `data` is unchanged, so that a live page keeps its focus and selection. */
export function show(element, data, build) {
  const version = JSON.stringify(data);
  if (shown.get(element) === version) return;
  shown.set(element, version);
  element.replaceChildren(...present([build()]));
}

export function meter(share) {
  const filled = h("i");
  filled.style.width = `${Math.min(share, 1) * 100}%`;
  return h("span.meter", filled);
}

export function table(headings, rows) {
  const head = h("thead", h("tr", headings.map((heading) => h("th", heading))));
  return h("div.wide", h("table", head, h("tbody", rows.map((row) => h("tr", row.map((cell) => h("td", cell)))))));
}
