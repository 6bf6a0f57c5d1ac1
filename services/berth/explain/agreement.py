"""How often a recording's own scheduler chose one of berth's best nodes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from berth.explain.answers import Ranking
from berth.explain.bench import Bench, unplaced
from berth.explain.gaps import fetch, references
from berth.explain.ranking import ranking_of
from berth.model.cluster import Cluster
from berth.model.records import Applied, Record
from berth.model.state import Change, PodChange, PodInfo
from berth.plugins.interface import PluginError
from berth.wording import MAX_EXAMPLES, some

# kube-scheduler stops looking once this many nodes fit, or a share of a larger cluster.
_SAMPLED_ABOVE = 100

_BEST, _LOWER, _UNFIT = (
    "best",
    "on a node that fits, but scores lower",
    "on a node that berth's filters reject",
)


class Agreement:
    """Each binding is judged on the cluster just before it, so that one difference leads to no other."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._bench: Bench | None = None
        self._verdicts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {_LOWER: [], _UNFIT: []}
        self._lacking: Counter[str] = Counter()
        self._unjudged: Counter[str] = Counter()

    def observe(self, record: Record, changes: Sequence[Change]) -> None:
        if self._bench:
            self._bench.observe(changes)
        if type(record) is Applied and not record.simulated and type(change := changes[0]) is PodChange:
            old, new = change.old, change.subject
            if new.pod.spec.node_name and old is None:
                self._unjudged["came already placed"] += 1
            elif new.pod.spec.node_name and old and not old.pod.spec.node_name:
                self._judge(old, new.node)

    def lines(self) -> Iterator[str]:
        if judged := self._verdicts.total():
            # Rounding down keeps 100% for when it is true.
            share = self._verdicts[_BEST] * 1000 // judged / 10
            yield (
                f"Agreement: the recorded scheduler chose one of berth's best nodes in "
                f"{self._verdicts[_BEST]:,} of {some(judged, 'binding')} ({share:g}%)"
            )
        else:
            yield "Agreement: not measured, since the input shows no pod that was pending and then bound"
        for verdict, examples in self._examples.items():
            if examples:
                yield f"  {self._verdicts[verdict]:,} {verdict}"
                yield from (f"    {example}" for example in examples)
        for kind, count in self._lacking.items():
            yield f"  For {count:,} of these the input lacks the pod's {kind}, which counts: {fetch(kind)}"
        if self._verdicts[_LOWER] and len(self._cluster.nodes) > _SAMPLED_ABOVE:
            yield f"  Above {_SAMPLED_ABOVE} nodes, kube-scheduler by default scores only a sample of them."
        if self._unjudged:
            yield f"  Not judged: {', '.join(f'{count:,} {why}' for why, count in self._unjudged.items())}"

    def _judge(self, pod: PodInfo, node: str) -> None:
        bench = self._bench = self._bench or Bench(self._cluster)
        if any(sync.full for sync in self._cluster.syncs.values()):
            self._unjudged["were seen only in a relisting"] += 1
        elif not bench.schedules(pod):
            self._unjudged["belong to other schedulers"] += 1
        elif node not in self._cluster.nodes:
            self._unjudged["went to nodes that the input lacks"] += 1
        else:
            try:
                with bench.supposing({pod.key: None}):
                    self._weigh(bench, unplaced(pod), node)
            except PluginError:
                self._unjudged["made a plugin fail"] += 1

    def _weigh(self, bench: Bench, pod: PodInfo, node: str) -> None:
        cycle = bench.cycle(pod)
        row = cycle.nodes.placements.nodes.row_of[node]
        is_best = pod.nominated == node or cycle.best()[row]
        verdict = _UNFIT if not cycle.feasible[row] else _BEST if is_best else _LOWER
        self._verdicts[verdict] += 1
        if verdict != _BEST:
            kinds = {
                kind
                for kind, key in references(self._cluster, pod)
                if key and not self._cluster.find(kind, key)
            }
            self._lacking.update(sorted(kinds))
        if verdict != _BEST and len(self._examples[verdict]) < MAX_EXAMPLES:
            self._examples[verdict].append(f"{pod.key} on {node}: {_difference(ranking_of(cycle, node))}")


def _difference(ranking: Ranking) -> str:
    if ranking.objections:
        return "; ".join(ranking.objections)
    own, best, *_ = ranking.scores
    return f"{own.score} against {best.score} on {best.node}"
