"""The Kafka shell: runs the services against a broker."""

from berth.kafka.export import read_journal

__all__ = ["read_journal"]
