"""A dump without its claims or volumes would have every pod that uses one stay pending once it moves."""

from collections.abc import Iterable

from msgspec.structs import replace

from berth.explain.answers import Gap
from berth.explain.gaps import RULES_BY_KIND, absent_kind
from berth.model.config import Config, PluginChoice, PluginSet, ProfileConfig
from berth.model.events import Apply, Event
from berth.model.pod import Pod
from berth.model.storage import PersistentVolumeClaim


def storage_gap(dump: Iterable[Event]) -> Gap | None:
    objects = [event.object for event in dump if isinstance(event, Apply)]
    kinds = {each.kind for each in objects}
    needed = {
        # A pod that has a node had its claims, so their absence is the dump's and not the cluster's.
        "PersistentVolumeClaim": any(
            volume.persistent_volume_claim
            for each in objects
            if isinstance(each, Pod) and each.spec.node_name
            for volume in each.spec.volumes
        ),
        "PersistentVolume": any(
            isinstance(each, PersistentVolumeClaim) and each.is_bound for each in objects
        ),
    }
    for kind, is_needed in needed.items():
        if is_needed and kind not in kinds:
            return absent_kind(
                kind, "so pods move here as if their volumes could follow", RULES_BY_KIND[kind]
            )
    return None


def without_rules(config: Config, names: tuple[str, ...]) -> Config:
    def stripped(profile: ProfileConfig) -> ProfileConfig:
        plugins = {
            point: PluginSet(
                tuple(choice for choice in chosen.enabled if choice.name not in names),
                chosen.disabled + tuple(map(PluginChoice, names)),
            )
            for point, chosen in ({"multiPoint": PluginSet()} | profile.plugins).items()
        }
        return replace(profile, plugins=plugins)

    profiles = tuple(map(stripped, config.scheduler.profiles))
    return replace(config, scheduler=replace(config.scheduler, listed_profiles=profiles))
