"""Names, text and numbers, spelt so that an engine reads back exactly what was meant."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from treerules.errors import TreerulesError
from treerules.model.schema import value_text

Speller = Callable[[str], str]

# Editors and version control rewrite line ends, so control characters never stand raw in a literal.
_CONTROL = "\x00-\x1f\x7f"


def doubling(opening: str, closing: str = "") -> Speller:
    """Quotes in which the closing mark is escaped by writing it twice."""
    closing = closing or opening
    return lambda text: opening + text.replace(closing, closing * 2) + closing


def backslashed(quote: str, code: str, special: str = "") -> Speller:
    """Quotes with backslash escapes. `code` formats the number of a control or `special` character."""
    pattern = re.compile(f"[\\\\{quote}{_CONTROL}{special}]")

    def escape(match: re.Match[str]) -> str:
        return "\\" + (match[0] if match[0] in ("\\", quote) else code.format(ord(match[0])))

    return lambda text: quote + pattern.sub(escape, text) + quote


def concatenated(character: str, operator: str = "||", prefix: str = "") -> Speller:
    """Standard text, with a call to the function `character` for each control character."""
    quoted = doubling(prefix + "'", "'")

    def spell(text: str) -> str:
        pieces = re.split(f"([{_CONTROL}])", text)
        if len(pieces) == 1:
            return quoted(text)
        parts = [f"{character}({ord(p)})" if i % 2 else quoted(p) for i, p in enumerate(pieces) if p]
        return f"({f' {operator} '.join(parts)})"

    return spell


def mysql_text(text: str) -> str:
    """Hexadecimal where a backslash would be needed, since `sql_mode` decides what one means."""
    if re.search(f"[\\\\{_CONTROL}]", text):
        return f"_utf8mb4 X'{text.encode().hex()}'"
    return doubling("'")(text)


def digits(number: float) -> str:
    """The shortest decimal, with an exponent, without which most engines read a DECIMAL."""
    if not math.isfinite(number):
        raise TreerulesError(f"SQL has no way to write {number}. Use a finite number.")
    text = value_text(float(number))
    return text if "e" in text else f"{text}e0"


def sqlite_digits(number: float) -> str:
    """Eighteen digits where the shortest lie so near halfway between two floats that SQLite may slip."""
    text = digits(number)
    shortest = Decimal(text)
    gap = math.ulp(math.nextafter(number, 0))
    # Its powers of ten are exact up to 1e27, and gather error beyond.
    margin = 0.4995 if abs(int(shortest.as_tuple().exponent)) <= 27 else 0.4
    return text if abs(Fraction(shortest) - Fraction(number)) / Fraction(gap) < margin else f"{number:.17e}"


def comment(text: str) -> str:
    """Text that cannot end a line comment, continue one, or be taken for a variable in one."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    return shown.replace("${", "$ {") + ("." if shown.endswith("\\") else "")


def name_parts(name: str) -> list[tuple[str, bool]]:
    """The parts of `schema.table`, and whether each was in double quotes, where a dot is just a dot."""
    part = r'"((?:[^"]|"")+)"|([^."][^.]*)'
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", name):
        raise TreerulesError(
            f'"{name}" is not the name of a table. Write table or schema.table, '
            "with double quotes around a part that holds a dot."
        )
    return [(bare or quoted.replace('""', '"'), not bare) for quoted, bare in re.findall(part, name)]


def plain_decimal(number: float, spelt: str) -> str | None:
    """A float as people write it, if every engine reads that as the same float. `spelt` is its exact form."""
    text = spelt.removesuffix("e0")
    return text if re.fullmatch(r"-?[0-9.]{1,16}", text) and abs(number) < 1e15 else None
