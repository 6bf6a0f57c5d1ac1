"""Writes the JSON Schema and the AsyncAPI document from berth's own types: `make schemas`."""

import json
from functools import reduce
from operator import or_
from pathlib import Path
from typing import get_args

import msgspec

from berth.kafka.intake import Rejected
from berth.kafka.topics import OUTPUTS
from berth.model import events, records
from berth.model.kinds import AnyObject
from berth.model.quantity import Quantity

FOLDER = Path(__file__).parent
SCHEMA = "berth.schema.json"


def reference(name, document=""):
    return {"$ref": f"{document}#/$defs/{name}"}


def json_schema():
    own_events = [kind for kind in get_args(events.Event) if kind not in (events.Apply, events.Delete)]
    named = {
        "Record": records.Record,
        "Outcome": records.Outcome,
        "AnyObject": AnyObject,
        "OwnEvent": reduce(or_, own_events),
    }
    schemas, definitions = msgspec.json.schema_components(
        [*named.values(), Rejected, events.Apply], schema_hook=_quantity, ref_template="#/$defs/{name}"
    )
    definitions |= {name: {"anyOf": each["anyOf"]} for name, each in zip(named, schemas, strict=False)}
    definitions |= _events(definitions.pop("Apply"))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "berth's messages",
        "description": "Kubernetes objects list only the fields that berth reads. Others are allowed.",
        "$defs": dict(sorted(definitions.items())),
    }


def _quantity(kind):
    assert kind is Quantity, kind
    return {"type": ["string", "number"], "description": "A quantity, such as 500m, 2 or 1.5Gi"}


def _events(apply):
    """Producers write Kubernetes' forms, which are wider than the types that they are read into."""

    def watch_event(types, subject):
        properties = apply["properties"] | {"type": {"enum": types}, "object": subject}
        return {"type": "object", "properties": properties, "required": ["type", "object"]}

    def of_kind(kind, **properties):
        return {"type": "object", "properties": {"kind": kind, **properties}, "required": ["kind"]}

    known = [kind.__name__ for kind in get_args(AnyObject)]
    listed = of_kind({"pattern": "List$"}, items={"type": "array", "items": {"type": "object"}})
    skipped = of_kind({"type": "string", "not": {"enum": known}})
    return {
        "Objects": {"anyOf": [reference("AnyObject"), listed, skipped]},
        "Event": {
            "anyOf": [
                watch_event(["ADDED", "MODIFIED"], reference("Objects")),
                watch_event(["DELETED"], of_kind({"type": "string"}, metadata=reference("ObjectMeta"))),
                watch_event(["BOOKMARK", "ERROR"], {"type": "object"}),
                reference("Objects"),
                reference("OwnEvent"),
                {"type": "array", "items": reference("Event")},
            ]
        },
    }


def async_api():
    messages = {"events": ["Event"], "rejected": ["Rejected"], "journal": ["Record"]}
    for kind, topic in OUTPUTS.items():
        messages.setdefault(topic, []).append(kind.__name__)
    for topic in ("bindings", "taints", "evictions"):
        messages[topic].append("Undone")

    def payload(name):
        return {"schemaFormat": "application/schema+json;version=draft-07", "schema": reference(name, SCHEMA)}

    channels = {
        topic: {
            "address": f"berth.{{cluster}}.{topic}",
            "parameters": {"cluster": {"description": "The cluster's name"}},
            "messages": {name: {"payload": payload(name)} for name in names},
        }
        for topic, names in messages.items()
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "berth", "version": str(records.JOURNAL_FORMAT)},
        "defaultContentType": "application/json",
        "channels": channels,
        "operations": {
            topic: {
                "action": "receive" if topic == "events" else "send",
                "channel": {"$ref": f"#/channels/{topic}"},
            }
            for topic in channels
        },
    }


def documents():
    # JSON Schema's patterns are JavaScript's, where the end of the text is `$`.
    return {
        name: json.dumps(document, indent=1).replace(r"\\Z", "$") + "\n"
        for name, document in {SCHEMA: json_schema(), "asyncapi.json": async_api()}.items()
    }


if __name__ == "__main__":
    for name, text in documents().items():
        (FOLDER / name).write_text(text)
