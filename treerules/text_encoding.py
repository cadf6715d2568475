"""The encoding of a table or a rule file."""

from collections.abc import Iterable
from itertools import chain

from treerules.errors import TreerulesError
from treerules.feedback import note, option

# An encoding is likely if it scores this near the best, and this share of it: the runner-up, and the rest.
_NEAR, _SECOND_SHARE, _OTHER_SHARE = 0.05, 0.2, 0.5
_SHOWN = 25


def detect_encoding(blocks: Iterable[bytes], label: str) -> str:
    """The encoding of a text, given in blocks of whole lines. Stops if likely ones read it differently."""
    # Only bytes outside ASCII tell encodings apart, and the first may come late in a long file.
    telling = (block for block in blocks if not block.isascii() or b"\0" in block[:4])
    if (sample := next(telling, None)) is None:
        return "utf-8"
    import chardet

    best, *others = chardet.detect_all(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(sample),
        prefer_superset=True,
        ignore_threshold=True,
    )
    if (encoding := best["encoding"]) is None:
        raise TreerulesError(
            f"{label} is not text, nor a format that treerules reads. "
            f"If it is text, name its {option('encoding')}."
        )
    if encoding.lower().startswith("utf"):
        return encoding
    rivals = [
        other["encoding"]
        for place, other in enumerate(others)
        if other["encoding"]
        and other["confidence"] > best["confidence"] - _NEAR
        and other["confidence"] >= best["confidence"] * (_OTHER_SHARE if place else _SECOND_SHARE)
    ]
    for block in chain([sample], telling) if rivals else ():
        for rival in rivals:
            _refuse_if_different(block, encoding, rival, label)
    note(f"Read {label} as {encoding} text. {option('encoding')} names another.")
    return encoding


def _refuse_if_different(block: bytes, encoding: str, rival: str, label: str) -> None:
    one, other = (block.decode(name, "replace") for name in (encoding, rival))
    if one == other:
        return
    at = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 0)
    start = max(at - _SHOWN, one.rfind("\n", 0, at) + 1)
    readings = (
        f"  {option('encoding', name.lower())}: {text[start : at + _SHOWN].splitlines()[0]!r}"
        for name, text in ((encoding, one), (rival, other))
    )
    raise TreerulesError(
        f"{label} is not UTF-8, and can be read in two ways. Name its encoding, or save it as UTF-8:\n"
        + "\n".join(readings)
    )
