"""The algebra of regions: exact answers about which rows a set of rules can match.

`axes` cuts each column into the atoms that the rules can tell apart, `space` turns conditions into boxes of
atoms and back, `boxes` searches for what a set of boxes leaves uncovered, and `decisions` adds order and
outcomes. `rows` and `changes` answer questions about whole models.
"""

from treerules.model.regions.changes import differing_row
from treerules.model.regions.rows import boundary_rows, reaching_rows, row_json, row_text, uncovered_row
from treerules.model.regions.space import Row

__all__ = ["Row", "boundary_rows", "differing_row", "reaching_rows", "row_json", "row_text", "uncovered_row"]
