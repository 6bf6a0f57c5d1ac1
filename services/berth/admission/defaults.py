"""Fills in what the API server would. Doing so twice changes nothing."""

from msgspec.structs import replace

from berth.admission.pod_defaults import with_pod_defaults
from berth.model.cluster import Cluster
from berth.model.kinds import AnyObject
from berth.model.pod import Container, Pod, PodSpec, Resources
from berth.model.policy import SYSTEM_PRIORITIES, LimitRange, Namespace, PriorityClass, RuntimeClass
from berth.model.records import BEGINNING
from berth.model.storage import DEFAULT_CLASS, PersistentVolumeClaim, StorageClass
from berth.model.workloads import ReplicationController


def defaulted(new: AnyObject, cluster: Cluster) -> tuple[AnyObject, bool]:
    """The object, and whether it still awaits the defaults of a cluster that is only half known."""
    match new:
        case Pod():
            return _defaulted_pod(new, cluster)
        case Namespace(metadata=metadata):
            labels = metadata.labels | {"kubernetes.io/metadata.name": metadata.name}
            new = replace(new, metadata=replace(metadata, labels=labels))
        case ReplicationController(spec=spec) if spec.template and not spec.selector:
            new = replace(new, spec=replace(spec, selector=spec.template.metadata.labels))
        case PersistentVolumeClaim() if not cluster.syncs:
            new = with_cluster_defaults(new, cluster)
    return new, False


def with_cluster_defaults(new: Pod | PersistentVolumeClaim, cluster: Cluster) -> Pod | PersistentVolumeClaim:
    """The defaults that come from classes and limit ranges. Returns `new` itself if there are none."""
    if isinstance(new, PersistentVolumeClaim):
        return _with_storage_class(new, cluster) if new.spec.storage_class_name is None else new
    spec = _with_priority(_with_runtime(_with_limit_ranges(new, cluster), cluster), cluster)
    if spec is new.spec or spec == new.spec:
        return new
    return with_pod_defaults(replace(new, spec=spec), cluster.config.settings.admission)


def _defaulted_pod(pod: Pod, cluster: Cluster) -> tuple[Pod | PersistentVolumeClaim, bool]:
    """The API server gives every pod a priority, so one that has none has not been through it."""
    settings, spec, key = cluster.config.settings.admission, pod.spec, pod.key
    awaiting = ("Pod", key) in cluster.awaiting_defaults
    if spec.priority is not None:
        return with_pod_defaults(pod, settings), False
    if (old := cluster.pods.get(key)) and old.node and not awaiting:
        return with_pod_defaults(replace(pod, spec=_as_admitted(spec, old.pod.spec)), settings), False
    pod = with_pod_defaults(
        pod if spec.priority_class_name else replace(pod, spec=replace(spec, priority=0)), settings
    )
    return (pod, True) if cluster.syncs else (with_cluster_defaults(pod, cluster), False)


def _as_admitted(new: PodSpec, old: PodSpec) -> PodSpec:
    """A placed pod keeps what it was given on arrival, whatever has become of the classes since."""
    given = {each.name: each.resources for each in (*old.init_containers, *old.containers)}

    def refilled(container: Container) -> Container:
        before, now = given.get(container.name, container.resources), container.resources
        requests = before.requests | now.limits | now.requests
        return replace(container, resources=Resources(requests, before.limits | now.limits))

    return replace(
        new,
        containers=tuple(map(refilled, new.containers)),
        init_containers=tuple(map(refilled, new.init_containers)),
        priority=old.priority,
        preemption_policy=old.preemption_policy,
        overhead=new.overhead or old.overhead,
        node_selector=(old.node_selector if old.runtime_class_name else {}) | new.node_selector,
        tolerations=old.tolerations if old.runtime_class_name else new.tolerations,
    )


def _with_priority(spec: PodSpec, cluster: Cluster) -> PodSpec:
    """A pod whose class is unknown keeps no priority, and waits for the class."""
    classes = cluster.all(PriorityClass)
    if spec.priority_class_name in SYSTEM_PRIORITIES:
        return replace(spec, priority=SYSTEM_PRIORITIES[spec.priority_class_name])
    if spec.priority_class_name:
        chosen = classes.get(spec.priority_class_name)
    else:
        defaults = [each for each in classes.values() if each.global_default]
        chosen = min(defaults, key=lambda each: each.value) if defaults else None
    if chosen is None:
        return spec
    return replace(
        spec, priority=chosen.value, preemption_policy=spec.preemption_policy or chosen.preemption_policy
    )


def _with_runtime(spec: PodSpec, cluster: Cluster) -> PodSpec:
    runtime = cluster.all(RuntimeClass).get(spec.runtime_class_name)
    if runtime is None:
        return spec
    return replace(
        spec,
        overhead=runtime.overhead.pod_fixed,
        node_selector=runtime.scheduling.node_selector | spec.node_selector,
        tolerations=tuple(dict.fromkeys(spec.tolerations + runtime.scheduling.tolerations)),
    )


def _with_limit_ranges(pod: Pod, cluster: Cluster) -> PodSpec:
    spec = pod.spec
    for limit_range in cluster.all(LimitRange).values():
        for item in limit_range.spec.limits:
            if item.type == "Container" and limit_range.metadata.namespace == pod.metadata.namespace:
                limits = item.max | item.default
                defaults = Resources(item.min | limits | item.default_request, limits)
                spec = replace(
                    spec,
                    containers=tuple(_filled(each, defaults) for each in spec.containers),
                    init_containers=tuple(_filled(each, defaults) for each in spec.init_containers),
                )
    return spec


def _filled(container: Container, defaults: Resources) -> Container:
    own = container.resources
    return replace(
        container, resources=Resources(defaults.requests | own.requests, defaults.limits | own.limits)
    )


def _with_storage_class(claim: PersistentVolumeClaim, cluster: Cluster) -> PersistentVolumeClaim:
    classes = cluster.all(StorageClass)
    defaults = [
        classes[name]
        for name in sorted(classes)
        if classes[name].metadata.annotations.get(DEFAULT_CLASS) == "true"
    ]
    if not defaults or claim.class_name or claim.spec.volume_name:
        return claim
    newest = max(defaults, key=lambda each: each.metadata.creation_timestamp or BEGINNING)
    return replace(claim, spec=replace(claim.spec, storage_class_name=newest.key))
