"""Training on an engine, from the first look at the rows to the finished model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from treerules.data.origin import some
from treerules.errors import TreerulesError
from treerules.feedback import note, option, progress
from treerules.large.binning import CUT_POINTS, survey
from treerules.large.engine import Block, Engine
from treerules.large.source import EngineSource, Selection
from treerules.learn.settings import Settings
from treerules.learn.trees import TreeLearner, holdout_share
from treerules.model.core import RuleModel
from treerules.model.table import Dataset

# Past this many rows, a tree with no limit of its own gets one: each level costs a pass over all of them.
_MANY_ROWS = 1_000_000
MAX_LEAVES = 1_000
# Of fewer rows, a hash may hold out none or all.
FEWEST_SCORED = 200


class EngineLearner:
    """Bins the rows once. Each fit then takes one pass for each level."""

    def __init__(
        self, engine: Engine, settings: Settings, validation: Dataset | None, cut_points: int | None
    ) -> None:
        n_cuts = CUT_POINTS if cut_points is None else cut_points
        if not isinstance(n_cuts, int) or not 1 <= n_cuts <= 60_000:
            raise TreerulesError(f"{option('cut_points')} must be a whole number from 1 to 60,000.")
        if engine.n_rows > _MANY_ROWS and settings.max_depth is None and settings.max_leaf_nodes is None:
            settings = replace(settings, max_leaf_nodes=MAX_LEAVES)
            note(f"The tree was held to {MAX_LEAVES:,} leaves. {option('max_leaf_nodes')} changes that.")
        self._engine, self._settings, self._validation = engine, settings, validation
        progress("Choosing cut points")
        self._binning = binning = survey(engine, n_cuts, settings.seed)
        if names := [
            column.name
            for column, exact in zip(engine.schema.columns, binning.exact, strict=True)
            if not exact
        ]:
            note(f"Thresholds were chosen among {n_cuts} quantile cut points for: {some(names)}.")
        progress("Binning the rows")
        engine.keep_blocks(partial(binning.encode, pruning_share=holdout_share(settings, engine.n_rows)))

    def fit(self, *, for_scoring: bool = False) -> RuleModel:
        """With `for_scoring`, leave out the rows that `held_out` gives."""
        rows = Selection(scoring=False if for_scoring else None)
        source = EngineSource(self._engine, self._binning, self._settings, rows, self._validation)
        return TreeLearner(source, self._settings).fit()

    def datasets(self, blocks: Iterator[Block], *, held_out: bool = False) -> Iterator[Dataset]:
        """The rows, or those held out for scoring, with values that take the same branches as their own."""
        rows = Selection(scoring=True if held_out else None)
        return (data for block in blocks if (data := self._binning.decode(block, rows(block))).table.n_rows)
