"""Shorter rules that decide every possible row as before.

`ordering` builds a short list from disjoint cells, `trimming` drops what a list does not need, and `lineage`
carries numbers, notes and counts over to the result.
"""

from treerules.model.simplify.shortest import simplify
from treerules.model.simplify.trimming import tidy

__all__ = ["simplify", "tidy"]
