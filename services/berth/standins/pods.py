"""What the stand-ins read from pods and templates."""

import msgspec
from msgspec.structs import replace

from berth.model.cluster import Reference
from berth.model.meta import Object, ObjectMeta
from berth.model.pod import DEFAULT_SCHEDULER, Container, Pod, PodTemplate
from berth.model.state import PodInfo
from berth.standins.names import letters

# Marks what the stand-ins made or took charge of, so that they know it again from the fold alone.
# Its value is the revision of the template, or empty for whatever revision was recorded.
REVISION = "berth/template-hash"
POD_TEMPLATE_HASH = "pod-template-hash"
CONTROLLER_REVISION_HASH = "controller-revision-hash"


def is_simulated(held: Object) -> bool:
    return REVISION in held.metadata.annotations


def marked(metadata: ObjectMeta) -> ObjectMeta:
    return replace(metadata, annotations={REVISION: ""} | metadata.annotations)


def owner_of(pod: PodInfo) -> Reference | None:
    """By name, since a manifest has no uid."""
    controller = pod.shape.controller
    return (controller.kind, f"{pod.shape.namespace}/{controller.name}") if controller else None


def is_active(pod: PodInfo) -> bool:
    return pod.standing != "finished" and not pod.terminating


def is_ready(pod: PodInfo) -> bool:
    """A pod that came placed with no word on its readiness is taken to be running."""
    if pod.standing != "placed" or pod.terminating:
        return False
    status = pod.pod.status
    if condition := status.condition("Ready"):
        return condition.status == "True"
    return not pod.bound_seq and status.phase != "Pending"


def as_template(pod: Pod) -> PodTemplate:
    """A live pod has what webhooks added to it, which its controller's template lacks."""
    metadata = ObjectMeta(labels=pod.metadata.labels, annotations=pod.metadata.annotations)
    return PodTemplate(replace(pod.spec, node_name=""), marked(metadata))


def stamped(template: PodTemplate, revision: str, labels: dict[str, str]) -> PodTemplate:
    own = template.metadata
    metadata = ObjectMeta(labels=own.labels | labels, annotations=own.annotations | {REVISION: revision})
    return replace(template, metadata=metadata)


def revision_of(template: PodTemplate) -> str:
    """The same for a template as it was typed and as the API server returns it."""
    spec = replace(
        template.spec,
        scheduler_name=template.spec.scheduler_name or DEFAULT_SCHEDULER,
        containers=tuple(map(_with_protocols, template.spec.containers)),
        init_containers=tuple(map(_with_protocols, template.spec.init_containers)),
    )
    labels = {key: value for key, value in template.metadata.labels.items() if key != POD_TEMPLATE_HASH}
    canonical = msgspec.json.encode(
        (spec, labels, template.metadata.annotations),
        enc_hook=lambda amount: str(amount.milli),
        order="sorted",
    )
    return letters(canonical.decode(), 10)


def resembles(pod: Pod, template: PodTemplate) -> bool:
    """Whether the pod has all that the template sets, of the fields that admission can only add to."""
    spec, running = template.spec, {container.name: container for container in pod.spec.containers}
    return (
        template.metadata.labels.items() <= pod.metadata.labels.items()
        and spec.node_selector.items() <= pod.spec.node_selector.items()
        and all(
            (live := running.get(wanted.name))
            and live.image == wanted.image
            and wanted.resources.requests.items() <= live.resources.requests.items()
            and wanted.resources.limits.items() <= live.resources.limits.items()
            for wanted in spec.containers
        )
    )


def _with_protocols(container: Container) -> Container:
    ports = tuple(replace(port, protocol=port.protocol or "TCP") for port in container.ports)
    return replace(container, ports=ports)
