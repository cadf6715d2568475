"""Typed columns to a model: criteria, split kernels, growth, pruning and rule search."""
