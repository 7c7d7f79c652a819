"""Times as their reader sees them: in the browser's own zone, named."""

from datetime import date, datetime
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from babel.dates import format_date, format_datetime
from babel.units import format_unit
from flask import g, request
from flask_babel import get_locale
from markupsafe import Markup

from services.zones import zone_names

ZONE_COOKIE = "foyer_zone"


def reader_zone() -> ZoneInfo:
    """A script reports the browser's zone in a cookie. Without it, the workspace's is used."""
    reported = zone_names().get(unquote(request.cookies.get(ZONE_COOKIE, "")).lower())
    return ZoneInfo(reported or (g.brand.time_zone if g.get("brand") else "UTC"))


def local_text(local: datetime, pattern: str) -> str:
    return format_datetime(local, pattern, tzinfo=local.tzinfo, locale=get_locale())


def zone_label(local: datetime) -> str:
    name = local.tzname() or ""
    return name if name[:1].isalpha() else f"UTC{name}"


def moment(instant: datetime, pattern: str = "d MMM y, HH:mm") -> Markup:
    zone = reader_zone()
    local = instant.astimezone(zone)
    return Markup('<time datetime="{}" title="{}">{} {}</time>').format(
        local.isoformat(timespec="seconds"), zone.key, local_text(local, pattern), zone_label(local)
    )


def clock(instant: datetime) -> str:
    """The time alone, for a page that names the zone once. In an hour that comes twice, it says which."""
    local = instant.astimezone(reader_zone())
    repeated = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    return local_text(local, "HH:mm") + (f" {zone_label(local)}" if repeated else "")


def day_text(day: date, pattern: str) -> str:
    return format_date(day, pattern, locale=get_locale())


def span_text(minutes: int) -> str:
    """In the largest unit that gives it exactly."""
    unit, size = next(pair for pair in (("day", 1440), ("hour", 60), ("minute", 1)) if minutes % pair[1] == 0)
    return format_unit(minutes // size, f"duration-{unit if minutes else 'minute'}", locale=get_locale())
