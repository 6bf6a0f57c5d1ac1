"""The parked pods, indexed by what each is waiting for."""

from collections.abc import Hashable, Iterator

from berth.hints.cohort import Cohort
from berth.hints.openings import openings_in
from berth.hints.room import RoomIndex
from berth.model.cluster import Cluster
from berth.model.state import Change, PodInfo
from berth.plugins.interface import Plugin
from berth.plugins.profile import Profile


class Waitlist:
    def __init__(self, cluster: Cluster) -> None:
        self.cohort_of: dict[str, Cohort] = {}
        self._cluster = cluster
        self._cohorts: dict[Hashable, Cohort] = {}
        self._room = RoomIndex(cluster)
        self._watchers: dict[Plugin, dict[Hashable, dict[Cohort, None]]] = {}
        self._watched: dict[Cohort, list[tuple[Plugin, Hashable]]] = {}

    def add(self, pod: PodInfo, profile: Profile) -> Cohort:
        new = Cohort(pod, profile)
        cohort = self._cohorts.setdefault(new.likeness, new)
        if cohort is new:
            self._index(cohort)
        cohort.pods[pod.key] = pod
        self.cohort_of[pod.key] = cohort
        return cohort

    def discard(self, key: str) -> None:
        cohort = self.cohort_of.pop(key, None)
        if cohort is None:
            return
        del cohort.pods[key]
        if not cohort.pods:
            del self._cohorts[cohort.likeness]
            self._unindex(cohort)
        elif cohort.pod.key == key:
            # A change to the pod that has left must not pass for the cohort's own.
            cohort.pod = cohort.pods[next(reversed(cohort.pods))]

    def helped_by(self, change: Change) -> Iterator[tuple[Cohort, str]]:
        """The cohorts that the change could help, each with the plugin that says so."""
        for plugin, cohorts_by_topic in self._watchers.items():
            try:
                asked = [
                    cohort
                    for topic in (*plugin.topics(change), None)
                    for cohort in cohorts_by_topic.get(topic, ())
                ]
            except Exception:
                asked = [cohort for cohorts in cohorts_by_topic.values() for cohort in cohorts]
            for cohort in dict.fromkeys(asked):
                if could_help(plugin, cohort.pod, change):
                    yield cohort, plugin.name
        for opening in openings_in(change) if self._room else ():
            if node := self._cluster.nodes.get(opening.node):
                yield from (
                    (cohort, opening.plugin(cohort)) for cohort in opening.candidates(self._room, node)
                )

    def _index(self, cohort: Cohort) -> None:
        if cohort.seeks_node:
            self._room.add(cohort)
        watched = self._watched[cohort] = []
        for plugin in cohort.rejecters:
            try:
                topics = list(dict.fromkeys(plugin.watches(cohort.pod)))
            except Exception:
                topics = [None]
            for topic in topics:
                self._watchers.setdefault(plugin, {}).setdefault(topic, {})[cohort] = None
                watched.append((plugin, topic))

    def _unindex(self, cohort: Cohort) -> None:
        if cohort.seeks_node:
            self._room.remove(cohort)
        for plugin, topic in self._watched.pop(cohort):
            cohorts_by_topic = self._watchers[plugin]
            del cohorts_by_topic[topic][cohort]
            if not cohorts_by_topic[topic]:
                del cohorts_by_topic[topic]
            if not cohorts_by_topic:
                del self._watchers[plugin]


def could_help(plugin: Plugin, pod: PodInfo, change: Change) -> bool:
    """A hint that fails counts as a yes: a needless attempt costs less than a lost pod."""
    try:
        return bool(plugin.could_help(pod, change))
    except Exception:
        return True
