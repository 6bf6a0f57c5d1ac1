"""Nodes and placements as NumPy columns, so that a rule judges every node at once."""
