"""The Kubernetes shell: reads a real cluster, and carries decisions out on it."""

from berth.model.pod import DEFAULT_SCHEDULER

# What pods ask for, unless a bridge is told otherwise.
SCHEDULER_NAME = "berth"
# Whose pods berth weighs when it only looks on, unless the config lists profiles.
WATCHED_SCHEDULERS = (DEFAULT_SCHEDULER, SCHEDULER_NAME)
