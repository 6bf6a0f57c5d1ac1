"""Kubernetes objects, journal records, and the fold of one into cluster state."""
