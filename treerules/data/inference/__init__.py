"""Deciding from a training table's cells what each column is."""
