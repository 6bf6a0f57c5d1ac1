"""The cluster outside berth: it changes, sends its news unreliably, and carries out decisions or not."""

import json
from collections import deque
from typing import get_args

from berth.model.config import Duty
from berth.model.records import Bound, Evicted, Nominated, Tainted
from tests.support.objects import deleted, lease, owned_by

SOURCE = "bridge"
RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


class World:
    def __init__(self, dice, topic):
        self._dice, self._topic = dice, topic
        # What is really there, by kind and key.
        self.objects = {}
        self._version = 0
        self._recent = deque(maxlen=8)
        self._decisions = deque()
        self._dead = set()
        self._watch_is_broken = self._in_partial_sync = self._has_promised = False
        self._happen(*dice.opening())

    def notice(self, record):
        if isinstance(record, Bound | Evicted | Nominated | Tainted) and not record.advisory:
            self._decisions.append(record)

    def change(self):
        *first, last = self._dice.event()
        if last.get("kind") == "Pod" and _reference(last) not in self.objects:
            if self._dice.chance(0.5):
                last["metadata"] |= owned_by("ReplicaSet", last["metadata"]["labels"]["app"])
            if self._dice.chance(0.08) and "nodeName" not in last["spec"]:
                last["spec"]["schedulingGates"] = [{"name": "example.test/hold"}]
        self._happen(*first, last)

    def open_a_gate(self):
        gated = [pod for pod in self._dice.pods.values() if pod["spec"].get("schedulingGates")]
        if gated:
            self._edit(self._dice.choice(gated), {"schedulingGates": []})

    def undo(self):
        if self._decisions:
            decision = self._dice.choice(self._decisions)
            self._decisions.remove(decision)
            self._send({"type": "UNDO", "seq": decision.seq, "reason": "the API server said no"})

    def answer(self):
        """Carries out the oldest decision that awaits it."""
        if not self._decisions:
            return
        decision = self._decisions.popleft()
        pod = None if isinstance(decision, Tainted) else self._dice.pods.get(decision.pod.partition("/")[2])
        if pod and isinstance(decision, Bound) and "nodeName" not in pod["spec"]:
            self._edit({"status": RUNNING} | pod, {"nodeName": decision.node})
        elif pod and isinstance(decision, Evicted):
            self._happen(deleted(self._dice.pods.pop(pod["metadata"]["name"])))

    def beat(self):
        for name in self._dice.nodes:
            if name not in self._dead:
                self._send({"type": "MODIFIED", "object": lease(name)})
        if self._has_promised:
            self._send({"type": "ALIVE", "withinSeconds": 15})

    def kill_or_revive_a_node(self):
        """Always one of the first two, so that some stay dead for long and others soon come back."""
        if nodes := list(self._dice.nodes)[:2]:
            self._dead ^= {self._dice.choice(nodes)}

    def change_a_condition(self):
        if nodes := self._dice.nodes:
            name = self._dice.choice(list(nodes))
            conditions = [
                {"type": "Ready", "status": self._dice.choice(["True", "True", "False", "Unknown"])},
                {"type": "DiskPressure", "status": self._dice.choice(["False", "False", "True"])},
            ]
            nodes[name] = nodes[name] | {"status": nodes[name]["status"] | {"conditions": conditions}}
            self._happen(nodes[name])

    def promise_to_be_heard(self):
        self._has_promised = True

    def offer_terms(self):
        duties = [duty for duty in get_args(Duty) if self._dice.chance(0.75)]
        self._send(
            {"type": "TERMS", "terms": {"schedulerNames": ["default-scheduler"], "carriesOut": duties}}
        )

    def repeat_an_event(self):
        if self._recent:
            self._topic.append(self._dice.choice(self._recent))

    def open_or_close_a_sync(self):
        self._in_partial_sync = not self._in_partial_sync
        self._send({"type": "SYNC_STARTED" if self._in_partial_sync else "SYNC_ENDED"})

    def break_or_mend_the_watch(self):
        """Changes go unreported until a full sync lists what there is."""
        self._watch_is_broken = not self._watch_is_broken
        self._recent.clear()
        if not self._watch_is_broken:
            self._in_partial_sync = False
            self._send({"type": "SYNC_STARTED", "full": True})
            for each in self.objects.values():
                self._send({"type": "ADDED", "object": each})
            self._send({"type": "SYNC_ENDED"})

    def heal(self):
        self._dead.clear()
        self._recent.clear()
        if self._watch_is_broken:
            self.break_or_mend_the_watch()
        if self._in_partial_sync:
            self.open_or_close_a_sync()
        while self._decisions:
            self.answer()

    def _edit(self, pod, spec):
        edited = self._dice.pods[pod["metadata"]["name"]] = pod | {"spec": pod["spec"] | spec}
        self._happen(edited)

    def _happen(self, *documents):
        for document in documents:
            gone = document.get("type") == "DELETED"
            subject = document["object"] if gone else document
            self._version += 1
            reference = _reference(subject)
            identity = {"uid": "/".join(reference), "resourceVersion": str(self._version)}
            subject = self.objects[reference] = subject | {"metadata": subject["metadata"] | identity}
            if gone:
                del self.objects[reference]
            if not self._watch_is_broken:
                self._send({"type": "DELETED" if gone else "MODIFIED", "object": subject})
                self._recent.append(self._topic[-1])

    def _send(self, event):
        self._topic.append(json.dumps(event | {"source": SOURCE}).encode())


def _reference(document):
    name, namespace = document["metadata"]["name"], document["metadata"].get("namespace")
    return document["kind"], f"{namespace}/{name}" if namespace else name
