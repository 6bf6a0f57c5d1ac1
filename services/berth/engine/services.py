"""Finds the Services that select a pod."""

from berth.model.cluster import Cluster
from berth.model.policy import Service
from berth.model.selectors import Labels, SelectorIndex, selector_for
from berth.model.state import ObjectChange


class ServiceIndex:
    def __init__(self, cluster: Cluster) -> None:
        self._services = cluster.all(Service)
        self._keys_by_namespace: dict[str, SelectorIndex[str]] = {}
        for service in self._services.values():
            self.changed(ObjectChange(None, service))

    def changed(self, change: ObjectChange) -> None:
        old, new, namespace = change.old, change.new, change.subject.metadata.namespace
        keys = self._keys_by_namespace.setdefault(namespace, SelectorIndex())
        if isinstance(old, Service) and old.spec.selector:
            keys.remove(old.key, selector_for(old.spec.selector))
        if isinstance(new, Service) and new.spec.selector:
            keys.add(new.key, selector_for(new.spec.selector))
        if not keys:
            del self._keys_by_namespace[namespace]

    def labels_selected(self, namespace: str, labels: Labels) -> dict[str, str]:
        """Those of the labels by which some Service selects them."""
        selected: dict[str, str] = {}
        if keys := self._keys_by_namespace.get(namespace):
            for key in keys.candidates(labels):
                if (wanted := self._services[key].spec.selector).items() <= labels.items():
                    selected |= wanted
        return selected
