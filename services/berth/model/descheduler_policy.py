"""A `DeschedulerPolicy` (`descheduler/v1alpha2`)."""

from berth.model.codec import Schema


class DeschedulerPolicy(Schema, frozen=True):
    pass
