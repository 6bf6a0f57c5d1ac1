"""A Kubernetes-compatible scheduler whose only state is a log."""

__version__ = "0.1.0"
