"""Error messages for syntax errors, which say what to write instead."""

import re
from collections.abc import Collection

from treerules.errors import TreerulesError, closest
from treerules.read.language.syntax import Token

_QUOTES = "\"'“”‘’"
_KEYWORDS = ("IF", "THEN", "ELSE", "AND", "RULE", "BETWEEN", "MISSING", "COLUMN", "TARGET")

# Slips known by their look. A pattern sees the previous token, then ^, then the refused one and what follows.
_SLIPS = [
    (r"\d\^,\d{3}\b", "Write numbers without thousands separators, as in 30000."),
    (r"\d\^,\d", "Write numbers with a decimal point, as in 0.45."),
    (r"\d \^\d{3}\b", "Write numbers without spaces, as in 30000."),
    (r"\d ?\^%", "Write a percentage as the column holds it: 0.45 or 45, with no % sign."),
    (
        r"\d\^[/.-]\d+[/.-]|\.\d+\^\.\d",
        "Write a date as year-month-day, as in 2024-01-31, and a number as 1200300.5.",
    ),
    (r"\d\^\.", "Write a number with a digit after its point, or with no point."),
    (r"\d\^[km]\b", "Write a number in full, as in 30000."),
    (
        r"^(add|subtract) \^[^=]|^else \^add ",
        "Write a term as IF ... THEN ADD 35 TO risk, or ADD -35 TO risk.",
    ),
    (r" \^[-+*/] ", "Rules do no arithmetic. Work this out as a column of the data."),
    (r"\^(like|contains|matches)\b", "Text compares exactly. List the values, as in IN (..., ...)."),
    (r"\^[$€£¥]", "Write a number without a currency sign, as in 30000."),
    (r"=\^[<>]", "Write <= or >=, with the = last."),
    (r"[<>] \^=", "Write <= or >= with no space inside."),
    (r"\^&", "Write AND."),
    (r"\^\|", "Write OR."),
    (
        r"\^(null|none|nan|na|missing|empty|blank)\b",
        "Test for a missing value with IS MISSING or IS NOT MISSING.",
    ),
    (r"^else ?\^if\b", "Write IF without ELSE: a rule is tried only if none above it matched."),
    (r"^in ?\^", 'Put the values in parentheses, as in IN ("North", "East").'),
    (r"^(is|not) ?\^([\"“'\d=]|true|false)", "Compare values with = or !=."),
    (r"\^(//|--|/\*)", "Begin a comment with #."),
    (r"\^[;.] ?$", "A rule needs no mark at its end. Remove this one."),
]


def syntax_error(previous: Token, token: Token, expected: Collection[str], depth: int) -> TreerulesError:
    """The error for a `token` that is none of the `expected` terminals, `depth` parentheses in."""
    shown = token.shown if token.type == "VALUE" or token.text[:1] in _QUOTES else f'"{token.shown}"'
    found = "The text ends here" if token.type == "$END" else f"Unexpected {shown}"
    advice = (
        _slip(previous, token) or _misplaced(previous, token, expected) or _wanted(token, expected, depth)
    )
    return token.error(f"{found}. {advice}")


def _slip(previous: Token, token: Token) -> str | None:
    plain = token.source.plain
    before = plain[max(previous.at, token.at - 40) : token.at] if previous.at < token.at else ""
    after = plain[token.at : token.at + 40].partition("\n")[0]
    context = re.sub(r"\s+", " ", f"{before.replace('^', '')}^{after}").lower()
    return next((advice for pattern, advice in _SLIPS if re.search(pattern, context)), None)


def _misplaced(previous: Token, token: Token, expected: Collection[str]) -> str | None:
    first = token.source.plain[token.at : token.at + 1]
    if token.type == "UNKNOWN" and first in _QUOTES + "`":
        return (
            f"Close this {'name with a backtick' if first == '`' else 'value with a quote'} on the same line."
        )
    if token.type == "NOT" and "NAME" in expected:
        return "NOT cannot begin a condition. Write the opposite test: !=, NOT IN, or <= for >."
    if token.source.is_cell:
        is_range = previous.type == token.type == "VALUE" and first == "-"
        return "Write a range as >= 18 AND <= 25." if is_range else None
    if previous.type == "VALUE" and re.search(r"\s(AND|OR|THEN)\s.*[=(,]\s*.$", previous.text[-200:], re.I):
        return "A quote seems to be missing earlier on this line. Close each value that you open."
    if previous.type in ("_THEN", "ELSE"):
        return f"Name the target, as in {previous.text.upper()} decision = {_example(token)}."
    if token.type == "NAME":
        keyword = closest(token.text[:20], (word for word in _KEYWORDS if {word, "_" + word} & {*expected}))
        if keyword is not None:
            return f"Did you mean {keyword}?"
        if "VALUE" in expected and previous.type != "RULE":
            return f'Put text in quotes, as in "{token.shown}". A column cannot be compared with another.'
    if (
        previous.type == "NAME"
        and "EQUALS" in expected
        and (token.type in ("NAME", "UNKNOWN", "LPAR", "TIMES", "OVER") or first == "-")
    ):
        return "Put a name that has spaces or punctuation between backticks, as in `debt ratio`."
    if "NAME" in expected and token.type != "VALUE" and token.text.isalpha():
        if previous.type == "NAME":
            return "Give the column's kind, as in COLUMN age number."
        return f"A name is missing before it. If this is the name, put it between backticks: `{token.text}`."
    return None


def _example(token: Token) -> str:
    return token.shown if token.type == "VALUE" else '"approve"'


def _wanted(token: Token, expected: Collection[str], depth: int) -> str:
    """What could come next. LALR tables list more than can really follow, so the likeliest is named."""
    if token.type == "RPAR" and depth == 0:
        return "It closes nothing. Remove it, or add the ( that is missing."
    if token.source.is_cell and depth == 0:
        return "A cell holds a test such as > 30000, > 18 AND <= 30, North, East, NOT North, or IS MISSING."
    if "VALUE" in expected:
        if "NAME" in expected:
            return "Write a condition here, such as income <= 30000."
        return 'Write a value here, such as 30000, "North", 2024-01-31 or TRUE.'
    if "MISSING" in expected and "_AND" not in expected:
        return "Write IS MISSING or IS NOT MISSING."
    if "EQUALS" in expected:
        return (
            'Write the target, = and the outcome, as in THEN decision = "approve".'
            if len(expected) == 1
            else "Write one of < <= > >= = !=, IN, BETWEEN or IS here."
        )
    if {*expected} & {"_ARE", "_AT", "_DOUBLING_EVERY"}:
        return 'Write odds as in: ODDS OF "repaid" ARE 50 AT score = 600 DOUBLING EVERY 20'
    if "_TO" in expected:
        return "Name the score, as in ADD 35 TO risk."
    if "RSQB" in expected or "PERCENT" in expected:
        return "The counts between [ and ] are damaged. Delete them, and recount with `treerules evaluate`."
    if "COLON" in expected:
        return "Write a colon here, as in RULE 7: IF ..."
    if depth and "RPAR" in expected:
        return "Close the parenthesis, or go on with a comma in a list, or AND or OR between conditions."
    if "_AND" in expected:
        return (
            "Write AND here."
            if len(expected) == 1
            else "Go on with AND or OR, or end the conditions with THEN."
        )
    if "IF" in expected:
        return "Begin a rule with IF, RULE n: IF or ELSE, and a comment with #."
    if "NAME" in expected:
        return "Write a name here; a column is declared as in COLUMN age number."
    return "Write IN, BETWEEN or a list in parentheses here."
