// One pod or node: where it stands and why, and its story.

import { byId, h, having, show, table } from "./dom.js";
import { explanationOf } from "./explanation.js";
import { amount, day, number, resourceName, some, taintText } from "./format.js";
import { storyLine } from "./lists.js";
import { conditionOf, gauges } from "./map.js";
import { link, podLink } from "./place.js";

let subject;

export function showDetail(kind, name, detail) {
  const panel = byId("detail");
  panel.hidden = !kind;
  byId("recent").hidden = Boolean(kind);
  if (kind) {
    const { at, story, ...facts } = detail;
    const told = story?.lines.filter((line) => line.seq <= at.seq).length;
    show(panel, [kind, name, facts, story, told, at && day(at.time)], () => contentOf(kind, name, detail));
    if (subject !== `${kind}/${name}`) panel.firstChild.scrollIntoView({ block: "nearest" });
  }
  subject = `${kind}/${name}`;
}

function contentOf(kind, name, detail) {
  const close = having(link("a.close", { pod: null }, "×"), { ariaLabel: "Close" });
  const [tone, standing] = standingOf(detail);
  const title = h("div.bar", h("h2.name", name), !detail.missing && h(`span.badge.${tone}`, standing), close);
  if (detail.missing) return [title, h("p.lead", detail.missing)];
  const absent = detail.explanation?.absent_kinds.join(", ");
  const exists = detail.explanation ?? detail.node;
  return [
    title,
    exists ? (kind === "pod" ? podParts : nodeParts)(detail) : h("p.lead", `This ${kind} does not exist at this moment.`),
    residentsOf(detail),
    storyOf(detail),
    chips("Requests", Object.entries(detail.requests ?? {}).filter(([resource]) => resource !== "pods").map(requestText)),
    chips("Labels", Object.entries(detail.labels).map(([key, value]) => `${key}=${value}`)),
    absent && h("p.quiet.footnote", `The input has none of these, and no filter here needs them: ${absent}.`),
  ];
}

const requestText = ([resource, value]) => `${resourceName(resource)} ${amount(resource, value)}`;

function standingOf({ explanation, node }) {
  if (explanation) return [explanation.standing, explanation.standing.replace("-", " ")];
  return node ? [conditionOf(node)[0] || "bound", conditionOf(node)[1]] : ["", "absent"];
}

const podParts = ({ explanation }) => explanationOf(explanation);

function nodeParts({ node }) {
  const resources = Object.keys(node.allocatable).filter((resource) => node.allocatable[resource]);
  return [
    h("p.lead", `It holds ${some(node.pods, "pod")}${node.zone ? ` in zone ${node.zone}` : ""}.`),
    gauges(node, resources),
    chips("Taints", node.taints.map(taintText)),
  ];
}

function residentsOf({ pods }) {
  const row = ({ pod, requests, terminating }) => [
    [podLink(pod), terminating && [" ", h("span.badge.terminating", "terminating")]],
    amount("cpu", requests.cpu),
    amount("memory", requests.memory),
  ];
  return pods?.length && [h("h3", "Pods"), table(["", "CPU", "Memory"], pods.map(row))];
}

function storyOf({ story, at }) {
  const origin = (line) => h("span.origin", line.simulated ? "simulated" : "recorded");
  return [
    h("h3", "Story"),
    h("ol.story", story.lines.map((line) => storyLine(line, at, origin(line), line.text))),
    !story.lines.length && h("p.quiet", "Nothing has happened to it since the start of what is kept."),
    story.left_out && h("p.quiet", `Lines left out: ${number(story.left_out)}.`),
  ];
}

const chips = (title, texts) => texts.length && [h("h3", title), h("p.chips", texts.map((text) => h("code", text)))];
