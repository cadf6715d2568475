"""A model as source code: one printer for each language."""
