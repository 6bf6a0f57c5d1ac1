"""Explanations in lines for a person. They hold users' text, so escape them for the medium."""

from collections.abc import Iterable, Iterator, Sequence

from berth.explain.answers import Fit, Gap, NodeGroup, Ranking
from berth.explain.biography import PodReport
from berth.explain.gaps import fetch_all
from berth.explain.story import StoryLine
from berth.wording import a_few, some, table

MAX_GROUPS = 8
FIRST_LINES = 10
LAST_LINES = 40


def report_lines(report: PodReport) -> Iterator[str]:
    explanation = report.explanation
    yield f"{explanation.pod} {explanation.headline}{' (simulated)' if report.simulated else ''}."
    if report.caveat:
        yield report.caveat
    if said := explanation.cluster_says:
        yield from section("The cluster's own scheduler says", [f"  {said.message}", f"  {said.remark}"])
    if fit := explanation.fit:
        unchecked = any(gap.unchecked for gap in explanation.gaps)
        yield from _fit_lines(fit, unchecked=unchecked, is_nominated=explanation.standing == "nominated")
    if explanation.ranking:
        yield from _ranking_lines(explanation.ranking, is_placed=explanation.fit is None)
    yield from section(f"Story, up to {report.time:%Y-%m-%dT%H:%M:%SZ}", _story(report))
    yield from gap_lines(explanation.gaps, explanation.absent_kinds)


def section(title: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return ["", f"{title}:", *body] if body else []


def gap_lines(gaps: Sequence[Gap], absent_kinds: Sequence[str] = ()) -> list[str]:
    lines = []
    for gap in gaps:
        unchecked = f" Not checked: {', '.join(gap.unchecked)}." if gap.unchecked else ""
        lines += [f"  {gap.text}{unchecked}", f"    {gap.command}"]
    if absent_kinds:
        lines += [
            f"  Absent, but no filter here needs them: {', '.join(absent_kinds)}.",
            f"    {fetch_all(absent_kinds)}",
        ]
    return section("Missing from the input", lines)


def _fit_lines(fit: Fit, *, unchecked: bool, is_nominated: bool) -> Iterator[str]:
    nearest = [f"  {miss.node}: {'; '.join(miss.lacks)}" for miss in fit.near_misses]
    yield from section(f"Nearest to fitting, of {some(fit.candidates, 'candidate node')}", nearest)
    if len(fit.obstacles) > 1:
        yield from section("In the candidates' way", _groups(fit.obstacles, "where nothing else is"))
    apart = some(fit.nodes - fit.candidates, "node")
    yield from section(f"Never candidates, {apart}", _groups(fit.set_apart, "would fit otherwise"))
    if is_nominated:
        return
    checked = "checked with the plugins that could run" if unchecked else "checked with the plugins"
    fixes = [f"  {fix.change[0].upper()}{fix.change[1:]}: it then binds to {fix.node}." for fix in fit.fixes]
    yield from section(f"Smallest change that lets it bind ({checked})", fixes[:1])
    if fixes[1:]:
        yield from ("Or else:", *fixes[1:])
    if not fixes and (fit.candidates or fit.set_apart):
        yield from ("", "None of the single changes that berth tried lets it bind.")
    if fit.preemption:
        yield from ("", fit.preemption)


def _groups(groups: Sequence[NodeGroup], when_alone: str) -> Iterator[str]:
    rows = [
        [
            f"{group.count:,}",
            group.reason + (f" ({group.alone:,} {when_alone})" if group.alone else ""),
            a_few(group.examples, group.count),
        ]
        for group in groups[:MAX_GROUPS]
    ]
    if rest := groups[MAX_GROUPS:]:
        rows.append([f"{sum(group.count for group in rest):,}", some(len(rest), "other reason"), ""])
    return table(rows, "><<") if rows else iter(())


def _ranking_lines(ranking: Ranking, *, is_placed: bool) -> list[str]:
    if ranking.basis is not None:
        title = f"Scores when it was placed, recomputed as of record {ranking.basis}"
    elif is_placed:
        title = "Hypothetical scores, were it placed again now (the input does not show its placement)"
    else:
        title = "Hypothetical scores, were it tried now"
    scores = ranking.scores
    plugins = dict.fromkeys(plugin for each in scores for plugin in each.scores)
    rows = [
        ["", *(each.node for each in scores)],
        *([plugin, *(str(each.scores.get(plugin, 0)) for each in scores)] for plugin in plugins),
        ["Total", *(str(each.score) for each in scores)],
    ]
    return section(
        title, [f"  {_verdict(ranking)}", *(table(rows, "<" + ">" * len(scores)) if scores else ())]
    )


def _verdict(ranking: Ranking) -> str:
    node, fitting = ranking.node, f"{ranking.feasible:,} of {some(ranking.nodes, 'node')}"
    if ranking.objections:
        return f"{node} does not pass the filters: {'; '.join(ranking.objections)}. {fitting} do."
    own, *others = ranking.scores
    if not others:
        return f"{node} is the only one of {some(ranking.nodes, 'node')} that fits."
    if ranking.nominated:
        return f"{fitting} fit. {node} is its nominated node, which is taken whatever the scores."
    if own.rank == 1 and ranking.tied > 1:
        return f"{fitting} fit. {node} is one of {ranking.tied:,} that tie for the best score."
    ahead, behind = (own, others[0]) if own.rank == 1 else (others[0], own)
    decisive = max(ahead.scores, key=lambda plugin: ahead.scores[plugin] - behind.scores.get(plugin, 0))
    margin = f"by {ahead.score - behind.score}, mostly on {decisive}"
    if own.rank == 1:
        return f"{fitting} fit. {node} leads {behind.node} {margin}."
    return f"{fitting} fit. {node} ranks {own.rank:,}, and trails {ahead.node} {margin}."


def _story(report: PodReport) -> Iterator[str]:
    story = report.story
    hidden = max(len(story) - FIRST_LINES - LAST_LINES, 0)
    if report.lines_dropped:
        yield f"  ({some(report.lines_dropped, 'earlier line')} not kept)"
    same_day = all(line.time.date() == report.time.date() for line in story)
    last_detail = ""
    for index, line in enumerate(story):
        if hidden and index == FIRST_LINES:
            yield f"  ({some(hidden, 'line')} left out: -o jsonl has them)"
        if not FIRST_LINES <= index < FIRST_LINES + hidden:
            margin = f"  {line.time:{'%H:%M:%S' if same_day else '%Y-%m-%d %H:%M:%S'}}  {_mark(line)}  "
            yield margin + (line.text if line.kind == "Pod" else f"its node {line.key} {line.text}")
            if line.detail and line.detail != last_detail:
                yield " " * len(margin) + f"({line.detail})"
                last_detail = line.detail


def _mark(line: StoryLine) -> str:
    return "simulated" if line.simulated else "recorded "
