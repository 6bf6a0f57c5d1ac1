"""The names that the page answers to. A web site can point its own name at any address, and then read it."""

import os
from collections.abc import Iterable
from ipaddress import ip_address

VARIABLE = "BERTH_ALLOWED_HOSTS"


class Hosts:
    def __init__(self, bound_addresses: Iterable[str]) -> None:
        self._on_loopback = all(ip_address(address).is_loopback for address in bound_addresses)
        self._named = set(os.environ.get(VARIABLE, "").lower().replace(",", " ").split())

    def include(self, host: str) -> bool:
        if host == "localhost" or host in self._named or not (self._on_loopback or self._named):
            return True
        try:
            # Probes and scrapers ask by address, which no other site can take for its own.
            return ip_address(host).is_loopback or not self._on_loopback
        except ValueError:
            return False
