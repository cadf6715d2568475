"""The embedded engine: files are streamed, and their bins wait in a temporary file between passes."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypeVar

from treerules.data.training import Scan
from treerules.errors import TreerulesError
from treerules.large.engine import Block, SparseArray, added
from treerules.model.table import Dataset
from treerules.parallel import in_parts, n_threads

Item = TypeVar("Item")
Output = TypeVar("Output")

# Each thread holds a batch and a histogram, so more of them would break the bound on memory.
_MAX_THREADS = 4


class FileEngine:
    """Implements `Engine`. Its temporary file has no name, so it vanishes however the process ends."""

    def __init__(self, scan: Scan) -> None:
        self.schema, self.n_rows, self._scan = scan.schema, scan.n_rows, scan
        self.total_weight = scan.total_weight
        self._sizes: list[int] = []
        self._spool = _on_disk(tempfile.TemporaryFile)

    def close(self) -> None:
        _on_disk(self._spool.close)

    def count_rows(self, count: Callable[[Iterator[Dataset]], list[SparseArray]]) -> list[SparseArray]:
        return added(_shared(self._scan.batches(), count))

    def keep_blocks(self, encode: Callable[[Dataset], Block]) -> None:
        lock, self._sizes = threading.Lock(), []
        _on_disk(self._spool.seek, 0)

        def keep(batches: Iterator[Dataset]) -> None:
            for packed in map(Block.pack, map(encode, batches)):
                with lock:
                    self._sizes.append(_on_disk(self._spool.write, packed))

        _shared(self._scan.batches(), keep)

    def blocks(self) -> Iterator[Block]:
        for start, size in zip(accumulate(self._sizes, initial=0), self._sizes, strict=False):
            _on_disk(self._spool.seek, start)
            yield Block.unpack(_on_disk(self._spool.read, size))

    def count_blocks(self, count: Callable[[Iterator[Block]], list[SparseArray]]) -> list[SparseArray]:
        return added(_shared(self.blocks(), count))


def _on_disk(action: Callable[..., Output], *arguments: object) -> Output:
    try:
        return action(*arguments)
    except OSError as error:
        raise TreerulesError(
            f"Cannot keep working data in {tempfile.gettempdir()}: {error.strerror}. Training needs about "
            "2 bytes there for each cell of the table. Free some space, or set TMPDIR to a larger disk."
        ) from error


def _shared(items: Iterator[Item], work: Callable[[Iterator[Item]], Output]) -> list[Output]:
    """Let some threads draw on one stream. When one fails or is interrupted, the others run dry."""
    lock, stopped = threading.Lock(), threading.Event()

    def share() -> Iterator[Item]:
        while not stopped.is_set():
            with lock:
                item = next(items, None)
            if item is None:
                return
            yield item

    def run(start: int, stop: int) -> Output:
        try:
            return work(share())
        finally:
            stopped.set()

    return list(in_parts(run, min(n_threads(), _MAX_THREADS), float("inf")))
