"""From what a clock on the wall says to an instant, across the nights when the clocks change."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from zoneinfo import ZoneInfo

from services.errors import Invalid
from services.zones import known_zone

MINUTE = timedelta(minutes=1)
EXAMPLE = "2027-03-15T09:00:00-04:00[America/New_York]"
# Far enough from the ends of the calendar that no sum overflows.
YEARS = range(2000, 2200)

_FULL_TEXT = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.,]*)(Z|[+-][\d:]+)?\[(.+)\]", re.ASCII | re.IGNORECASE)


class Occurrence(StrEnum):
    FIRST = "first"
    SECOND = "second"


def require_sane_year(day: date, field: str) -> None:
    if day.year not in YEARS:
        raise Invalid.field(field, f"Check the year: {day.year} is too far away.")


def readings(wall: datetime, zone: ZoneInfo) -> list[datetime]:
    """The instants at which the zone's clocks show this: none if they skip it, two if they repeat it."""
    instants = sorted({wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)})
    return [instant for instant in instants if instant.astimezone(zone).replace(tzinfo=None) == wall]


def first_moment(wall: datetime, zone: ZoneInfo) -> datetime:
    """When the zone's clocks first show this time, or jump past it."""
    while not (found := readings(wall, zone)):
        wall += MINUTE
    return found[0]


def start_of_day(day: date, zone: ZoneInfo) -> datetime:
    return first_moment(datetime.combine(day, time()), zone)


def each_day(first: date, last: date) -> Iterator[date]:
    return (first + timedelta(offset) for offset in range((last - first).days + 1))


def utc_offset(local: datetime) -> str:
    digits = f"{local:%z}"
    return f"UTC{digits[:3]}:{digits[3:5]}"


def full_text(instant: datetime, zone: ZoneInfo) -> str:
    return f"{instant.astimezone(zone).isoformat()}[{zone.key}]"


def as_published(text: str) -> datetime:
    """The time in a slot's own text, at the offset that it had then, whatever the zone's rules are now."""
    return datetime.fromisoformat(text.partition("[")[0])


def zone_in(text: str) -> str:
    return text.partition("[")[2].removesuffix("]")


def in_words(text: str) -> str:
    local = as_published(text)
    return f"{local:%A} {local.day} {local:%B %Y, %H:%M} ({zone_in(text)}, {utc_offset(local)})"


def _existing(wall: datetime, zone: ZoneInfo, field: str) -> list[datetime]:
    if found := readings(wall, zone):
        return found
    when = f"{wall:%H:%M} on {wall.day} {wall:%B %Y}"
    raise Invalid(
        message := f"{when} does not exist in {zone.key}: the clocks go forward and skip it.",
        code="nonexistent_time",
        fields={field: message},
    )


def resolve(day: date, at: time, zone: ZoneInfo, occurrence: Occurrence | None) -> str:
    """The full text for a date and time from a form."""
    require_sane_year(day, "day")
    found = _existing(datetime.combine(day, at), zone, "at")
    if len(found) > 1 and occurrence is None:
        message = f"{at:%H:%M} comes twice that night in {zone.key}, because the clocks go back. Which do you mean?"
        raise Invalid(message, code="repeated_time", fields={"occurrence": message})
    return full_text(found[-1] if occurrence == Occurrence.SECOND else found[0], zone)


def parse_full_text(text: str, field: str) -> tuple[datetime, ZoneInfo]:
    if not (match := _FULL_TEXT.fullmatch(text)):
        raise Invalid.field(field, f"Give a local time with its offset and zone, like {EXAMPLE}.")
    try:
        zone = ZoneInfo(known_zone(match[3]))
        claimed = datetime.fromisoformat(match[1] + (match[2] or "").upper())
    except ValueError as error:
        raise Invalid.field(field, f"This time cannot be read. {error}") from None
    require_sane_year(claimed, field)
    found = _existing(claimed.replace(tzinfo=None), zone, field)
    if claimed.tzinfo is None or claimed not in found:
        offsets = " or ".join(utc_offset(instant.astimezone(zone)) for instant in found)
        fault = "is missing" if claimed.tzinfo is None else "does not match the zone"
        raise Invalid.field(field, f"The offset {fault}: at that time {zone.key} is at {offsets}.")
    return claimed.astimezone(UTC), zone
