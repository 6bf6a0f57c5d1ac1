// Lays out a pod's explanation. The words are those of `berth explain`.

import { h, table } from "./dom.js";
import { number, some } from "./format.js";
import { nodeLink } from "./place.js";

const section = (title, items) => items.length && [h("h3", title), h("ul.facts", items.map((item) => h("li", item)))];

export function explanationOf({ pod, headline, fit, ranking, cluster_says: says, gaps }) {
  return [
    h("p.lead", h("span.name", pod.split("/").pop()), ` ${headline.replace(/\.$/, "")}.`),
    fit && fitOf(fit),
    says && [h("h3", "The cluster's own scheduler"), h("blockquote", says.message), h(`p.${says.verdict}`, says.remark)],
    ranking && rankingOf(ranking),
    section("What the input lacks", gaps.map(gapOf)),
  ];
}

function fitOf(fit) {
  const where = (node) => (node.includes(" ") ? node : nodeLink(node));
  const fixes = fit.fixes.map(({ change, node }) => h("li", change, h("span.quiet", " → binds to ", where(node))));
  return [
    fixes.length && h("div.fixes", h("h3", "Checked: any one of these lets it bind"), h("ul", fixes)),
    section("Nearest to fitting", fit.near_misses.map(({ node, lacks }) => [nodeLink(node), ": ", lacks.join("; ")])),
    fit.obstacles.length > 1 && section("In the way", fit.obstacles.map(groupOf)),
    section("Never candidates", fit.set_apart.map(groupOf)),
    fit.preemption && h("p.quiet", fit.preemption),
  ];
}

function groupOf({ count, reason, examples }) {
  const links = examples.flatMap((name, index) => [index ? ", " : " ", nodeLink(name)]);
  return [h("b", some(count, "node")), `: ${reason}`, h("span.examples", links, count > examples.length && ", …")];
}

function gapOf({ text, command, unchecked }) {
  return [text, unchecked.length && ` Not checked: ${unchecked.join(", ")}.`, h("code.command", command)];
}

function rankingOf({ node, feasible, nodes, tied, scores, objections, nominated, basis }) {
  const plugins = [...new Set(scores.flatMap((each) => Object.keys(each.scores)))];
  const row = (plugin) => [plugin, ...scores.map((each) => number(each.scores[plugin] ?? 0))];
  const totals = [h("b", "Total"), ...scores.map((each) => h("b", number(each.score)))];
  const notes = [
    `It passes the filters on ${number(feasible)} of ${some(nodes, "node")}.`,
    tied > 1 && `${number(tied)} are tied for the best score.`,
    nominated && `It was nominated to ${node}, which is tried first.`,
    basis === null && "These scores are hypothetical: no decision rests on them.",
    objections.length && `As things stand it would not be put on ${node}: ${objections.join("; ")}.`,
  ];
  return [
    h("h3", basis === null ? "Scores, were it placed now" : `Scores when it was bound, as of record ${number(basis)}`),
    scores.length && table(["", ...scores.map((each) => nodeLink(each.node))], [...plugins.map(row), totals]),
    h("p.quiet", notes.filter(Boolean).join(" ")),
  ];
}
