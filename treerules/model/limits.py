"""How large a model file may be. Each limit is far above what people or learners make."""

from treerules.errors import TreerulesError

MAX_TEXT_BYTES = 32 * 2**20
MAX_JSON_BYTES = 128 * 2**20
MAX_WORKBOOK_BYTES = 128 * 2**20  # Unpacked.
MAX_CELLS = 5_000_000
MAX_NESTING = 100
# For each rule, once its ORs are multiplied out.
MAX_ALTERNATIVES = 10_000
# For a whole file, the conditions that multiplying out adds to those typed.
MAX_EXPANSION = 1_000_000
# For a whole file, rules times classes.
MAX_COUNTS = 20_000_000
# For each score: its terms, and the sum of the sizes of its points, up to which floats add exactly.
MAX_TERMS, MAX_SCORE = 2_000, 10**15
MAX_SCORES = 1_000
MAX_ENSEMBLE_NODES = 5_000_000
MAX_REASONS = 100
# For the rules that a stored tree spells.
MAX_TREE_CONDITIONS = 20_000_000


def too_large(source: object, limit: int) -> TreerulesError:
    return TreerulesError(
        f"{source} is larger than the limit of {limit >> 20} MB. Check that it is a model, "
        "or train a smaller one."
    )
