// The totals, and the nodes by zone: cards while there are few, and cells when there are many.

import { byId, h, having, meter, show } from "./dom.js";
import { amount, number, percent, resourceName, some, taintText } from "./format.js";
import { link } from "./place.js";

const MAX_CARDS = 36;
const MAX_LARGE_CELLS = 800;
const MAX_DOTS = 24;
const MAX_EXTENDED_RESOURCES = 3;

const isDown = (node) => node.ready !== null && node.ready !== "True";
const total = (nodes, side, resource) => nodes.reduce((sum, node) => sum + (node[side][resource] ?? 0), 0);

export const shareOf = (nodes, resource) =>
  total(nodes, "requested", resource) / (total(nodes, "allocatable", resource) || Infinity);

export function conditionOf(node) {
  if (isDown(node)) return ["down", node.ready === "Unknown" ? "Unreachable" : "Not ready"];
  if (node.cordoned) return ["cordoned", "Cordoned"];
  return node.taints.length ? ["tainted", "Tainted"] : ["", "Ready"];
}

function resourcesOf(nodes) {
  const extended = new Set();
  for (const { allocatable } of nodes) {
    for (const name in allocatable) if (name.includes("/") && allocatable[name]) extended.add(name);
  }
  return ["cpu", "memory", "pods", ...[...extended].sort().slice(0, MAX_EXTENDED_RESOURCES)];
}

export function showTotals({ nodes, placed, pending, terminating }) {
  const down = nodes.filter(isDown).length;
  const figures = [
    ["Nodes", number(nodes.length), down ? `${number(down)} not ready` : "", down ? "bad" : ""],
    ["Pods placed", number(placed), terminating ? `${number(terminating)} terminating` : "", "bad"],
    ["Pending", number(pending), "", ""],
    ...resourcesOf(nodes).filter((resource) => resource !== "pods").slice(0, 3).map((resource) => [
      `${resourceName(resource)} requested`,
      percent(shareOf(nodes, resource)),
      `of ${amount(resource, total(nodes, "allocatable", resource))}`,
      "",
    ]),
  ];
  show(byId("totals"), figures, () =>
    figures.map(([title, value, note, tone]) => h("div", h("dt", title), h("dd", value, " ", h(`small.${tone}`, note)))),
  );
}

export function showNodes(nodes, wanted, chosen) {
  const resources = resourcesOf(nodes);
  const resource = resources.includes(wanted) ? wanted : "cpu";
  show(byId("resources"), [resources, resource], () =>
    resources.map((each) => having(link("a", { by: each }, resourceName(each)), { ariaCurrent: each === resource })),
  );

  const zones = byId("zones");
  const asCards = nodes.length <= MAX_CARDS;
  const tile = (node) => having(asCards ? card(node, resource) : cell(node, resource), { node });
  zones.className = asCards ? "cards" : nodes.length <= MAX_LARGE_CELLS ? "cells large" : "cells";
  show(zones, [nodes, resource], () => {
    const byZone = [...Map.groupBy(nodes, (node) => node.zone ?? "")].sort(([a], [b]) => a.localeCompare(b));
    const empty = h("p.quiet", "There are no nodes at this moment.");
    return nodes.length ? byZone.map(([name, members]) => zone(name, members, resource, tile)) : empty;
  });
  for (const each of zones.querySelectorAll("a")) each.classList.toggle("chosen", each.node.name === chosen);
}

function zone(name, nodes, resource, tile) {
  const summary = `${some(nodes.length, "node")} · ${percent(shareOf(nodes, resource))}`;
  const heading = h("h3", h("span.name", name || "No zone"), h("span.quiet", summary));
  return h("div.zone", heading, h("div.tiles", nodes.map(tile)));
}

function heatOf(node, resource) {
  if (!node.allocatable[resource]) return "without";
  return `heat-${Math.min(Math.ceil(shareOf([node], resource) * 5), 5)}`;
}

function cell(node, resource) {
  const element = link(`a.cell.${heatOf(node, resource)}.${conditionOf(node)[0]}`, { node: node.name });
  // Thousands of stops would trap the Tab key. The search reaches every node.
  return having(element, { tabIndex: -1, ariaLabel: node.name });
}

function card(node, resource) {
  const [condition, words] = conditionOf(node);
  const dots = Array.from({ length: Math.min(node.pods, MAX_DOTS) }, (_, index) =>
    h(index < node.terminating ? "i.terminating" : "i"),
  );
  const leaving = node.terminating ? `, ${number(node.terminating)} terminating` : "";
  return link(
    `a.node.${heatOf(node, resource)}.${condition}`,
    { node: node.name },
    h("div.title", h("b.name", node.name), condition && h(`span.badge.${condition}`, words)),
    gauges(node, resource === "cpu" || resource === "pods" ? ["cpu", "memory"] : [...new Set(["cpu", "memory", resource])]),
    h("div.pods", h("span.dots", dots), h("span.quiet", some(node.pods, "pod") + leaving)),
  );
}

export function gauges(node, resources) {
  const row = (resource) => [
    having(h("span.quiet", resourceName(resource)), { title: resource }),
    meter(shareOf([node], resource)),
    h("span", `${amount(resource, node.requested[resource])} / ${amount(resource, node.allocatable[resource])}`),
  ];
  return h("div.gauges", resources.map(row));
}

// Thousands of tooltips are not worth making ahead of time.
byId("zones").addEventListener("pointerover", ({ target }) => {
  const anchor = target.closest("a");
  if (!anchor) return;
  const { node } = anchor;
  const uses = resourcesOf([node]).map((each) => `${resourceName(each)} ${percent(shareOf([node], each))}`);
  anchor.title = [`${node.name}: ${conditionOf(node)[1]}`, uses.join(" · "), ...node.taints.map(taintText)].join("\n");
});
