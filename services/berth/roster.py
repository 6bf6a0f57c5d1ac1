"""The deciding services, in the order in which replay gives them their turns."""

from berth.descheduler import Descheduler
from berth.hints import Hints
from berth.lifecycle import Lifecycle
from berth.model.service import Service
from berth.scheduler import Scheduler

SERVICES: tuple[type[Service], ...] = (Lifecycle, Hints, Scheduler, Descheduler)
