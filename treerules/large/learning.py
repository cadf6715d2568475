"""Training on an engine, from the first look at the rows to the finished model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from treerules.data.origin import some
from treerules.errors import TreerulesError
from treerules.feedback import collecting_notes, note, option, progress
from treerules.large.engine import Block, Engine, SparseArray
from treerules.large.refining import better_cuts
from treerules.large.sampling import summarise
from treerules.large.source import EngineSource, Selection
from treerules.learn.ranks import from_ranks, with_levels
from treerules.learn.settings import Settings
from treerules.learn.tree.lists import Words
from treerules.learn.trees import TreeLearner, holdout_share
from treerules.learn.validation.overlap import count_copies
from treerules.model.core import RuleModel
from treerules.model.schema import Column, Ints
from treerules.model.table import Dataset

CUT_POINTS = 256
# How often the rows may be binned again, with cut points at the sharp edges that a tree came near.
_REFINEMENTS = 3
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
        self._summary = summarise(engine, n_cuts, holdout_share(settings, engine.n_rows), settings.seed)
        if names := [
            column.name
            for column, exact in zip(engine.schema.columns, self._summary.binning.exact, strict=True)
            if not exact
        ]:
            note(f"Thresholds were chosen among {n_cuts} quantile cut points for: {some(names)}.")

    def fit(self) -> RuleModel:
        for attempt in range(_REFINEMENTS + 1):
            progress("Binning the rows")
            binning = self._summary.binning
            self._engine.keep_blocks(partial(binning.encode, holdouts=self._summary.holdouts))
            with collecting_notes(show=False) as notes:
                model = TreeLearner(self._source(Selection()), self._settings).fit()
            progress("Refining the thresholds")
            if attempt == _REFINEMENTS or not (cuts := better_cuts(self._engine, binning, model)):
                break
            self._summary = replace(self._summary, binning=binning.with_cuts(cuts))
        for text in notes:
            note(text)
        return self._with_levels(model)

    def refit(self) -> RuleModel | None:
        """After `fit`, the same without the rows that are held out for scoring; None if none is left."""
        source = self._source(Selection(scoring=False))
        with collecting_notes(show=False):
            return self._with_levels(TreeLearner(source, self._settings).fit()) if source.weight else None

    def _with_levels(self, model: RuleModel) -> RuleModel:
        return with_levels(model, from_ranks(self._summary.sample, self._engine.schema))

    def _source(self, rows: Selection) -> EngineSource:
        return EngineSource(self._engine, self._summary, self._settings, rows, self._validation)

    def datasets(self, blocks: Iterator[Block], *, held_out: bool = False) -> Iterator[Dataset]:
        """The rows, or those held out for scoring, with values that take the same branches as their own."""
        rows = Selection(scoring=True if held_out else None)
        return (
            from_ranks(data, self._engine.schema)
            for block in blocks
            if (data := self._summary.binning.decode(block, rows(block))).table.n_rows
        )


def engine_copies(engine: Engine, columns: tuple[Column, ...], hashes: Words) -> Ints:
    """Implements `CountCopies`, in one pass."""
    (cells,) = engine.count_rows(partial(_count_copies, columns, hashes))
    return cells.dense(len(hashes) + 1)


def _count_copies(
    columns: tuple[Column, ...], hashes: Words, batches: Iterator[Dataset]
) -> list[SparseArray]:
    return [SparseArray.of(count_copies(columns, hashes, batches))]
