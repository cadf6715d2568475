"""Pruning trees, and choosing among their subtrees."""
