"""The algebra of regions: exact answers about which rows a set of rules can match.

`axes` cuts each column into the atoms that the rules can tell apart, `space` turns conditions into boxes of
atoms and back, `boxes` searches for what a set of boxes leaves uncovered, and `decisions` adds order and
outcomes. `examples`, `rows` and `changes` answer questions about whole models.
"""
