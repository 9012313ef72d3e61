"""How people write names, missing values, dates and units."""

import re

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?")
# These may well be labels, so they count as missing only among numbers.
NO_READING = (*MISSING, "unavailable", "unknown", "undefined", "n/e", "-", "--", "–", "—")

DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)(?!\d)"
    r"|\d\d?[-/ ](?!day)[A-Za-z]{3,9}[-/ ,]+\d+|[A-Za-z]{3,9} \d\d?,? \d{4}"
)

DATA_RATE = r"([kKmMgG]i?)?((?i:bits?|bytes?|b))(?i:/s|/sec|ps|[ _]?per[ _]?sec(?:ond)?|_s)"
_MEASURE = r"[kKmMGµun]?i?(?:s|B|W|Wh|Hz|V|A|VA|[Bb]ytes)|%|°[CF]|m[3³]|[$€£]|EUR|USD|GBP"
UNIT = re.compile(rf"{DATA_RATE}|{_MEASURE}|[^\s\d/]+/(?:{_MEASURE}|sec|min|h)")


def plain_name(name: str) -> str:
    """What is left of a column's name without case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def option(name: str, value: str = "") -> str:
    """An option as Python and the command line spell it, for a message."""
    flag = f"--{name.replace('_', '-')}"
    return f"{name}={value!r} ({flag} {value})" if value else f"{name}= ({flag})"
