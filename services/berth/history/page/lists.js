// Pending pods by blocker, and lines of stories.

import { byId, h, having, show } from "./dom.js";
import { clock, day, number } from "./format.js";
import { link, nodeLink, podLink } from "./place.js";

const PODS_SHOWN_AT_ONCE = 12;

const chosenOpen = new Map();

export function showPending({ pending, blocked }) {
  const unlisted = pending - blocked.reduce((sum, each) => sum + each.count, 0);
  show(byId("pending"), [pending, blocked], () => [
    h("div.bar", h("h2", "Pending pods, by blocker")),
    pending ? blocked.map((each) => group(each, pending)) : h("p.quiet", "No pod is waiting at this moment."),
    unlisted && h("p.quiet", `and ${number(unlisted)} with other blockers`),
  ]);
}

function group({ blocker, count, pods }, pending) {
  const summary = h("summary", h("span", blocker), h("b.count", number(count)));
  const rest = count > pods.length && h("li.quiet", `and ${number(count - pods.length)} more`);
  const element = h("details", summary, h("ul", pods.map((key) => h("li", podLink(key))), rest));
  summary.onclick = () => chosenOpen.set(blocker, !element.open);
  return having(element, { open: chosenOpen.get(blocker) ?? pending <= PODS_SHOWN_AT_ONCE });
}

export function showRecent({ recent, at }) {
  const named = (line) => [(line.kind === "Pod" ? podLink : nodeLink)(line.key), " ", line.text];
  show(byId("recent"), [recent, day(at.time)], () => [
    h("div.bar", h("h2", "Up to this moment")),
    recent.length
      ? h("ol.story", recent.map((line) => storyLine(line, at, named(line))))
      : h("p.quiet", "Nothing has happened yet."),
  ]);
}

/** Its time leads to its moment. */
export function storyLine(line, at, ...content) {
  const when = link("a.when", { seq: line.seq }, day(line.time) === day(at.time) ? clock(line.time) : day(line.time));
  when.title = `Go to record ${number(line.seq)}, at ${line.time}`;
  return h(`li.${line.type}${line.seq > at.seq ? ".later" : ""}`, when, h("span.what", ...content));
}
