"""Fits the config to a bridge's terms, so that berth's picture holds no decision that nobody carries out."""

from typing import get_args

from msgspec.structs import replace

from berth.model.config import AdvisoryType, Config, ProfileConfig, SchedulerConfig, Terms


def under_terms(config: Config, terms: Terms | None) -> Config:
    """Terms that name a missing profile make everything advice. The bridge sees that, and says why."""
    if terms is None:
        return config
    names = terms.scheduler_names
    scheduler, advisory = serving(config.scheduler, names), config.settings.advisory
    served = tuple(profile for profile in scheduler.profiles if profile.scheduler_name in names)
    if "scheduling" not in terms.carries_out or len(served) < len(set(names)):
        advisory = get_args(AdvisoryType)
    else:
        scheduler = replace(scheduler, listed_profiles=served)
        if "taints" not in terms.carries_out:
            advisory = tuple(dict.fromkeys((*advisory, "Tainted", "Untainted")))
    settings = replace(config.settings, advisory=advisory)
    return replace(config, scheduler=scheduler, settings=settings, terms=terms)


def serving(scheduler: SchedulerConfig, names: tuple[str, ...]) -> SchedulerConfig:
    """A config that lists no profiles serves these names."""
    if scheduler.listed_profiles:
        return scheduler
    return replace(scheduler, listed_profiles=tuple(map(ProfileConfig, dict.fromkeys(names))))
