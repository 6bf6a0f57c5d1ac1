"""Stands between berth and the real API server, notes each call, and fails those that a test picks."""

import json
import re
import socket
import threading
from contextlib import closing, suppress
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def status(code, message="", **details):
    return {"kind": "Status", "code": code, "message": message, "details": details}


class Proxy(ThreadingHTTPServer):
    """A call is written as `METHOD path?query`, and picked by a regular expression."""

    request_queue_size = 128

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.plane = plane
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.watches = set()
        self._faults = []
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.drop_watches()
        self.server_close()

    def fail(self, pattern, answer, *, times=None, code=None, headers=None):
        """With a `code` of 200, `answer` is a watch's error event. Returns what mends the fault."""
        fault = {"pattern": pattern, "answer": answer, "times": times, "code": code, "headers": headers or {}}
        self._faults.append(fault)
        return lambda: fault.update(times=0)

    def drop_watches(self):
        for connection in list(self.watches):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def count(self, pattern):
        return sum(bool(re.search(pattern, call)) for call in self.calls)

    def fault_for(self, call):
        with self._lock:
            self.calls.append(call)
            for fault in self._faults:
                if fault["times"] != 0 and re.search(fault["pattern"], call):
                    fault["times"] = fault["times"] and fault["times"] - 1
                    return fault
        return None


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault := self.server.fault_for(f"{self.command} {self.path}"):
            answer = fault["answer"]
            text = json.dumps({"type": "ERROR", "object": answer} if fault["code"] == 200 else answer)
            self._answer(fault["code"] or answer["code"], fault["headers"], [f"{text}\n".encode()])
            return
        if "watch=true" in self.path:
            self.server.watches.add(self.connection)
        with closing(self.server.plane.connection()) as upstream:
            upstream.request(
                self.command, self.path, body, dict(self.headers) | {"Accept-Encoding": "identity"}
            )
            answer = upstream.getresponse()
            self._answer(answer.status, {}, iter(answer.read1, b""))

    do_GET = do_POST = do_PATCH = do_DELETE = relay  # noqa: N815

    def _answer(self, code, headers, blocks):
        self.send_response(code)
        for name, value in (headers | {"Transfer-Encoding": "chunked"}).items():
            self.send_header(name, value)
        self.end_headers()
        for block in blocks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(block), block))
        self.wfile.write(b"0\r\n\r\n")

    def handle(self):
        with suppress(OSError, HTTPException):
            super().handle()

    def log_message(self, *_):
        pass
