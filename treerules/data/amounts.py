"""Numbers written with a unit or in brackets: $1,200, 13.5%, 12 kg and (300)."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data import arrow
from treerules.model.schema import Flags, Ints
from treerules.model.values import FIGURES, amount_digits, amount_shapes

# Those of the ISO codes that are not also common words.
_CODES = """
aed ars aud bdt bgn brl cad chf clp cny czk dkk egp eur gbp ghs hkd huf idr ils inr isk jpy kes krw kwd kzt
lkr mxn myr ngn nok nzd php pkr pln qar rmb ron rsd rub sar sek sgd thb try twd uah usd vnd zar
"""
SYMBOL = "[$¢£¤¥฿\u20a0-\u20bf＄￡￥￦元円원]"
# A currency symbol, perhaps after a country's letters as in US$; a code; or a local word.
CURRENCY = "|".join(
    [
        f"[a-z]{{0,3}}{SYMBOL}",
        *_CODES.split(),
        r"(?:kr|rs|rp|руб|грн|лв)\.?|zł|k[čc]|lei",
    ]
)
PERCENT = "[%％‰]"
_WORD = r"[a-z°µμ][a-z°µ/²³]{0,10}\.?"
# The percent sign comes first in Turkish. The rand is an R with a space after it.
AMOUNT = amount_shapes(f"(?:{CURRENCY}|{PERCENT}|r )", FIGURES, f"(?:{CURRENCY}|{PERCENT}|{_WORD})")
# A point after a letter belongs to the unit, as in Rs.500.
_FIGURES = re.compile(rf"(?!(?<=[^\W\d])[.]){FIGURES}")


def amount_pattern(unit: str) -> str:
    """The pattern of the amounts in one unit, with either decimal mark."""
    escaped = re.sub(r"[$.*?^|\\\[\]{}]", r"\\\g<0>", unit.lower())
    return amount_shapes(escaped, f"(?:{amount_digits('.')}|{amount_digits(',')})", escaped)


class Amounts(NamedTuple):
    """Amounts, taken apart. `units` are as written, and `unit` is each amount's position among them."""

    digits: pa.Array
    is_negative: Flags
    units: list[str]
    unit: Ints


def split_amounts(texts: pa.Array) -> Amounts:
    """Each text must have the shape of an amount. A dash in place of the digits is zero."""
    shapes, places = arrow.shapes(texts)
    spans, is_negative, units = [], [], []
    for shape in shapes.to_pylist():
        figures = _FIGURES.search(shape)
        before, after = (shape[: figures.start()], shape[figures.end() :]) if figures else (shape, "")
        spans.append((len(before.encode()), len(shape.encode()) - len(after.encode())))
        is_negative.append(bool(re.search("[-−(]", before + after)))
        units.append(re.sub(r"[-−+()\s]", "", before + after))
    digits = pc.utf8_lpad(arrow.parts(texts, np.array(spans, int).reshape(-1, 2)[places]), 1, "0")
    return Amounts(digits, np.array(is_negative, bool)[places], units, places)


def is_currency(unit: str) -> bool:
    return arrow.text_matches(unit.lower(), CURRENCY)
