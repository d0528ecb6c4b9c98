"""Text to and from numbers, datetimes and intervals, under a session's NLS settings."""

import math
import re
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tests.oracle_sim.errors import ora
from tests.oracle_sim.values import Column, DaysSeconds, Moment, YearsMonths

# Wide enough to be exact for any two NUMBERs. Python's default rounds to 28 digits.
EXACT = Context(prec=400, rounding=ROUND_HALF_UP)

_MONTHS = [datetime(2000, month, 1).strftime("%B").upper() for month in range(1, 13)]
_ELEMENT = re.compile(
    r'"[^"]*"|SYYYY|YYYY|RRRR|YY|RR|MONTH|MON|MM|DD|HH24|HH12|HH|MI|SS|FF[1-9]?|TZH|TZM|TZR|TZD'
    r"|AM|PM|BC|AD|FX|X|[-/,.;: ]",
    re.IGNORECASE,
)
_FIELDS = {"MM": "month", "DD": "day", "HH24": "hour", "MI": "minute", "SS": "second"}


@dataclass(frozen=True)
class Nls:
    """A session's settings, with Oracle's defaults. `zone` is in minutes east of UTC."""

    date_format: str = "DD-MON-RR"
    timestamp_format: str = "DD-MON-RR HH.MI.SSXFF AM"
    timestamp_tz_format: str = "DD-MON-RR HH.MI.SSXFF AM TZR"
    numeric_characters: str = ".,"
    zone: int = 0

    def mask(self, kind: str) -> str:
        if kind == "TIMESTAMP WITH TIME ZONE":
            return self.timestamp_tz_format
        return self.date_format if kind == "DATE" else self.timestamp_format


def number(value: Decimal | int) -> Decimal:
    """Rounds to what a NUMBER holds, 20 digits of base 100, and drops trailing zeros."""
    value = Decimal(value)
    if not value.is_finite() or (value and value.adjusted() > 125):
        raise ora(1426)
    if not value or value.adjusted() < -130:
        return Decimal(0)
    value = rounded(value, 38 - value.adjusted() // 2 * 2)
    return Decimal(int(value)) if value == int(value) else value.normalize(EXACT)


def rounded(value: Decimal | int, places: int, how: str = ROUND_HALF_UP) -> Decimal:
    return Decimal(value).quantize(Decimal((0, (1,), -places)), how, EXACT)


def number_text(value: Decimal | int, nls: Nls) -> str:
    text = re.sub(r"^(-?)0\.", r"\1.", format(Decimal(value), "f"))
    if len(text) > 64:
        text = format(Decimal(value).normalize(EXACT), "E")
    return text.replace(".", nls.numeric_characters[0])


def masked_number_text(value: Decimal | int, mask: str, nls: Nls) -> str:
    mask = mask.upper()
    if mask in ("TM", "TM9"):
        return number_text(value, nls)
    if mask == "TME":
        digits, _, power = format(Decimal(value).normalize(EXACT), "E").partition("E")
        return f"{digits.replace('.', nls.numeric_characters[0])}E{int(power):+03d}"
    match = re.fullmatch(r"(FM)?(?:(0*X+)|([09]*)(?:([.D])([09]*))?)", mask)
    if not match:
        raise ora(1481, mask)
    trim, hexadecimal, whole, point, fraction = match.groups("")
    if hexadecimal:
        whole = hexadecimal
        head, tail = format(int(rounded(value, 0)), "X"), ""
    else:
        head, _, tail = format(rounded(value, len(fraction)).copy_abs(), "f").partition(".")
        head = head.lstrip("0") if fraction else head
    width = len(mask) - len(trim) + 1
    if len(head) > len(whole):
        return "#" * width
    if trim:
        tail = tail.rstrip("0").ljust(len(fraction.rstrip("9")), "0")
    text = "-" * (value < 0) + head.zfill(len(whole.lstrip("9X")))
    text += point.replace("D", nls.numeric_characters[0]) + tail
    return text if trim else text.rjust(width)


def parse_number(text: str, nls: Nls) -> Decimal:
    point = nls.numeric_characters[0]
    if not re.fullmatch(rf" *[+-]?(\d+[{point}]?\d*|[{point}]\d+)([eE][+-]?\d+)? *", text):
        raise ora(1722)
    return Decimal(text.strip().replace(point, "."))


def float_text(value: float, kind: str, nls: Nls) -> str:
    if not math.isfinite(value):
        return "Nan" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    if not value:
        return "0"
    digits, _, power = f"{value:.{8 if kind == 'BINARY_FLOAT' else 16}E}".partition("E")
    digits = digits[:-1].rstrip("0") if digits.endswith("0") else digits
    digits += "0" * digits.endswith(".")
    return f"{digits.replace('.', nls.numeric_characters[0])}E{int(power):+04d}"


def zone_text(offset: int) -> str:
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02d}:{abs(offset) % 60:02d}"


def parse_zone(text: str, at: Moment | None = None) -> int:
    """A region stands for its offset at that wall-clock time, or at present."""
    if match := re.fullmatch(r"([+-]?)(\d\d?):(\d\d)", text.strip()):
        return (int(match[2]) * 60 + int(match[3])) * (-1 if match[1] == "-" else 1)
    if text.upper() in ("UTC", "GMT", "Z"):
        return 0
    try:
        when = datetime(at.year, at.month, at.day, at.hour, at.minute) if at else datetime.now()
        return Moment.of(when.replace(tzinfo=ZoneInfo(text))).offset or 0
    except (ZoneInfoNotFoundError, ValueError):
        raise ora(1882) from None


@cache
def elements(mask: str, kind: str) -> list[str]:
    found = _ELEMENT.findall(mask)
    if "".join(found) != mask:
        raise ora(1821, mask)
    found = [part if part[0] == '"' else part.upper() for part in found]
    for part in found:
        zoned = "ZONE" in kind
        if (part.startswith("TZ") and not zoned) or (part.startswith("FF") and kind == "DATE"):
            raise ora(1821, f"{part} for {kind}")
    return [part for part in found if part != "FX"]


def moment_text(value: Moment, column: Column, mask: str, nls: Nls) -> str:
    return "".join([_element(value, part, column, nls) for part in elements(mask, column.type)])


def _element(value: Moment, part: str, column: Column, nls: Nls) -> str:
    if part in _FIELDS:
        return f"{getattr(value, _FIELDS[part]):02d}"
    if len(part) == 1:
        return nls.numeric_characters[0] if part == "X" else part
    if part.startswith("FF"):
        return f"{value.nanosecond:09d}"[: int(part[2:] or column.scale or 0)]
    if part.startswith("TZ"):
        zone = zone_text(value.offset or 0)
        return {"TZH": zone[:3], "TZM": zone[4:], "TZR": zone, "TZD": ""}[part]
    year = f"{abs(value.year):04d}"
    match part:
        case "SYYYY":
            return ("-" if value.year < 0 else " ") + year
        case "YYYY" | "RRRR" | "YY" | "RR":
            return year[-len(part) :]
        case "MON" | "MONTH":
            return _MONTHS[value.month - 1].ljust(9)[: 3 if part == "MON" else 9]
        case "HH" | "HH12":
            return f"{(value.hour - 1) % 12 + 1:02d}"
        case "AM" | "PM":
            return "AM" if value.hour < 12 else "PM"
        case "BC" | "AD":
            return "BC" if value.year < 0 else "AD"
    return part[1:-1]


_READS = {
    "SYYYY": r"[+-]?\d{1,4}",
    "YYYY": r"\d{1,4}",
    "RRRR": r"\d{1,4}",
    "RR": r"\d{4}(?!\d)|\d{1,2}",
    "MON": "[A-Za-z]{3,9}",
    "MONTH": "[A-Za-z]{3,9}",
    "FF": r"\d{0,9}",
    "TZH": r"[+-]?\d{1,2}",
    "TZR": r"[+-]?\d\d?:\d\d|[\w/+-]+",
    "TZD": "[A-Z]*",
    "AM": "[AaPp][Mm]",
    "BC": "BC|AD",
}
_SYNONYMS = {"PM": "AM", "AD": "BC", "HH12": "HH"}


def _read_elements(text: str, parts: list[str]) -> dict[str, str]:
    found = {}
    for part in parts:
        if not text.strip():
            break
        if len(part) == 1:
            # Any punctuation stands for any other, but a sign belongs to the zone that follows.
            text = re.sub(r"^[^\w+-]" if part == " " else r"^[^\w +]", "", text)
            continue
        part = "FF" if part.startswith("FF") else _SYNONYMS.get(part, part)
        pattern = re.escape(part[1:-1]) if part[0] == '"' else _READS.get(part, r"\d{1,2}")
        match = re.match(f" *({pattern})", text)
        if not match:
            raise ora(1843 if part.startswith("MON") else 1861)
        found[part], text = match[1], text[match.end() :]
    if text.strip():
        raise ora(1830)
    return found


def parse_moment(text: str, kind: str, mask: str, nls: Nls) -> Moment:
    found = _read_elements(text, elements(mask, kind))
    today = datetime.now()
    year = today.year
    for part in found.keys() & {"SYYYY", "YYYY", "RRRR", "YY", "RR"}:
        year = int(found[part])
        if part == "YY" or (part[0] == "R" and len(found[part]) <= 2):
            year += 1900 if part != "YY" and year >= 50 else 2000
    year *= -1 if found.get("BC") == "BC" else 1
    month = int(found.get("MM", today.month))
    if name := (found.get("MON") or found.get("MONTH", "")).upper():
        month = next((i for i, full in enumerate(_MONTHS, 1) if name in (full, full[:3])), 0)
    hour = int(found.get("HH24", 0))
    if "HH" in found:
        hour = int(found["HH"]) % 12 + 12 * (found.get("AM", "").upper() == "PM")
    day, minute, second = int(found.get("DD", 1)), int(found.get("MI", 0)), int(found.get("SS", 0))
    value = Moment(year, month, day, hour, minute, second, int(found.get("FF", "").ljust(9, "0")))
    if not -4712 <= year <= 9999 or not year:
        raise ora(1841)
    if not 1 <= month <= 12:
        raise ora(1843)
    if hour > 23 or minute > 59 or second > 59:
        raise ora(1850)
    if Moment.at(value.instant()) != value:
        raise ora(1847)
    if "ZONE" not in kind:
        return value
    zone = found.get("TZR") or ("TZH" in found and f"{found['TZH']}:{found.get('TZM', '00')}")
    return replace(value, offset=parse_zone(zone, value) if zone else nls.zone)


def interval_text(value: YearsMonths | DaysSeconds, column: Column) -> str:
    sign, width = "-" if value.total() < 0 else "+", column.precision or 1
    if isinstance(value, YearsMonths):
        return f"{sign}{abs(value.years):0{width}d}-{abs(value.months):02d}"
    size = DaysSeconds.of(abs(value.total()))
    text = f"{sign}{size.days:0{width}d} {size.hours:02d}:{size.minutes:02d}:{size.seconds:02d}"
    return text + f".{size.nanoseconds:09d}"[: column.scale + 1] if column.scale else text


def parse_years_months(text: str) -> YearsMonths:
    match = re.fullmatch(r" *([+-]?)(\d{1,9})-(\d\d?) *", text)
    if not match or int(match[3]) > 11:
        raise ora(1867)
    return YearsMonths.of((int(match[2]) * 12 + int(match[3])) * int(match[1] + "1"))


def parse_days_seconds(text: str) -> DaysSeconds:
    pattern = r" *([+-]?)(\d{1,9}) +([01]?\d|2[0-3]):([0-5]?\d):([0-5]?\d)(?:\.(\d{0,9}))? *"
    if not (match := re.fullmatch(pattern, text)):
        raise ora(1867)
    sign, *fields, fraction = match.groups("")
    size = DaysSeconds(*map(int, [*fields, fraction.ljust(9, "0")]))
    return DaysSeconds.of(size.total() * int(sign + "1"))
