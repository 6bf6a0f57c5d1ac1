"""What all Kubernetes objects share."""

from typing import Annotated, ClassVar

import msgspec

from berth.model.codec import Schema, Time

Name = Annotated[str, msgspec.Meta(max_length=253, pattern=r"^[^\s/\x00-\x1f\x7f-\x9f]*\Z")]
Int32 = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Positive = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]


class OwnerReference(Schema, frozen=True):
    kind: str
    name: str
    api_version: str = ""
    uid: str = ""
    controller: bool = False


class ObjectMeta(Schema, frozen=True):
    name: Name = ""
    generate_name: Name = ""
    namespace: Name = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def controller(self) -> OwnerReference | None:
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None


class Object(Schema, frozen=True, tag_field="kind", tag=True):
    """A subclass is named as its kind, and declares only the fields that berth reads."""

    group: ClassVar[str] = ""
    namespaced: ClassVar[bool] = True

    metadata: ObjectMeta

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def key(self) -> str:
        return self.metadata.key
