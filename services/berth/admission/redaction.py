"""Keeps out of the journal what no decision reads. Undeclared fields, such as `env`, never get this far."""

from typing import TypeVar

from msgspec.structs import replace

from berth.model.config import AdmissionSettings
from berth.model.kinds import AnyObject
from berth.model.meta import Object
from berth.model.pod import MIRROR_POD, Pod, PodSpec, PodTemplate
from berth.model.storage import (
    BIND_COMPLETED,
    DEFAULT_CLASS,
    LEGACY_STORAGE_CLASS,
    SELECTED_NODE,
    ClaimTemplate,
    Volume,
)
from berth.model.workloads import StatefulSet, Workload

WithMetadata = TypeVar("WithMetadata", bound=Object | PodTemplate | ClaimTemplate)

READ_ANNOTATIONS = frozenset(
    {
        BIND_COMPLETED,
        DEFAULT_CLASS,
        LEGACY_STORAGE_CLASS,
        MIRROR_POD,
        SELECTED_NODE,
        "berth/template-hash",
        "controller.kubernetes.io/pod-deletion-cost",
        "descheduler.alpha.kubernetes.io/evict",
        "descheduler.alpha.kubernetes.io/prefer-no-eviction",
        "kubernetes.io/config.source",
    }
)


def redacted(new: AnyObject, settings: AdmissionSettings) -> AnyObject:
    new = _annotations(new, settings)
    if isinstance(new, Pod):
        if any(each.message and each.type != "PodScheduled" for each in new.status.conditions):
            conditions = tuple(
                each if each.type == "PodScheduled" else replace(each, message="")
                for each in new.status.conditions
            )
            new = replace(new, status=replace(new.status, conditions=conditions))
        return replace(new, spec=_volumes(new.spec, settings)) if new.spec.volumes else new
    if isinstance(new, StatefulSet):
        claims = tuple(_annotations(each, settings) for each in new.spec.volume_claim_templates)
        new = replace(new, spec=replace(new.spec, volume_claim_templates=claims))
    if isinstance(new, Workload) and (template := new.spec.template):
        template = replace(_annotations(template, settings), spec=_volumes(template.spec, settings))
        return replace(new, spec=replace(new.spec, template=template))
    return new


def _annotations(holder: WithMetadata, settings: AdmissionSettings) -> WithMetadata:
    if not holder.metadata.annotations:
        return holder
    kept = {
        key: value
        for key, value in holder.metadata.annotations.items()
        if key in READ_ANNOTATIONS or key in settings.keep_annotations
    }
    return replace(holder, metadata=replace(holder.metadata, annotations=kept))


def _volumes(spec: PodSpec, settings: AdmissionSettings) -> PodSpec:
    """Secrets and tokens go too: their random names would give every replica a shape of its own."""
    kept = []
    for volume in spec.volumes:
        if volume.ephemeral and (template := volume.ephemeral.volume_claim_template):
            source = replace(volume.ephemeral, volume_claim_template=_annotations(template, settings))
            kept.append(replace(volume, ephemeral=source))
        elif volume != Volume(volume.name):
            kept.append(volume)
    return replace(spec, volumes=tuple(kept))
