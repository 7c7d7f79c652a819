"""The starting times that weekly hours give on one day. It reads no database."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from models.booking import WeeklyHours
from services.booking.local_times import first_moment, require_sane_year
from services.errors import Invalid

Weekdays = Annotated[list[Annotated[int, Field(ge=0, le=6)]], Field(max_length=7)]


def _since_midnight(at: time) -> timedelta:
    return timedelta(hours=at.hour, minutes=at.minute)


def _stretches(hours: WeeklyHours) -> list[tuple[timedelta, timedelta]]:
    opens, closes = _since_midnight(hours.opens), _since_midnight(hours.closes) or timedelta(days=1)
    if hours.break_from is None or hours.break_until is None:
        return [(opens, closes)]
    return [(opens, _since_midnight(hours.break_from)), (_since_midnight(hours.break_until), closes)]


def check_pattern(hours: WeeklyHours, duration_minutes: int) -> None:
    if not hours.weekdays:
        raise Invalid.field("weekdays", "Tick at least one day.")
    if (hours.break_from is None) != (hours.break_until is None):
        raise Invalid.field("break_until", "Give both ends of the break, or neither.")
    stretches = _stretches(hours)
    if stretches[0][0] >= stretches[-1][1]:
        raise Invalid.field("closes", "The hours must end after they start, on the same day. 00:00 is midnight.")
    if len(stretches) > 1 and not stretches[0][0] < stretches[0][1] < stretches[1][0] < stretches[1][1]:
        raise Invalid.field("break_until", "The break must lie within the hours, and end after it starts.")
    if all(until - since < timedelta(minutes=duration_minutes) for since, until in stretches):
        raise Invalid.field("closes", f"These hours are too short for one appointment of {duration_minutes} minutes.")
    require_sane_year(hours.first_day, "first_day")
    if hours.last_day and hours.last_day < hours.first_day:
        raise Invalid.field("last_day", "The last day cannot come before the first.")


def starts_on(day: date, hours: WeeklyHours, duration_minutes: int, zone: ZoneInfo) -> Iterator[datetime]:
    """Each stretch begins and ends by the wall clock. Within it, appointments follow in elapsed minutes."""
    if day.weekday() not in hours.weekdays:
        return
    midnight, length = datetime.combine(day, time()), timedelta(minutes=duration_minutes)
    free_at = first_moment(midnight, zone)
    for since, until in _stretches(hours):
        start, end = max(free_at, first_moment(midnight + since, zone)), first_moment(midnight + until, zone)
        while start + length <= end:
            yield start
            start = free_at = start + length + timedelta(minutes=hours.buffer_minutes)
