"""Times as their reader sees them: in the browser's own zone, named."""

from datetime import datetime
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from babel.dates import format_datetime
from flask import g, request
from flask_babel import get_locale
from markupsafe import Markup

from services.workspaces import zone_names

ZONE_COOKIE = "foyer_zone"


def reader_zone() -> ZoneInfo:
    """A script reports the browser's zone in a cookie. Without it, the workspace's is used."""
    reported = zone_names().get(unquote(request.cookies.get(ZONE_COOKIE, "")).lower())
    return ZoneInfo(reported or (g.brand.time_zone if g.get("brand") else "UTC"))


def moment(instant: datetime) -> Markup:
    zone = reader_zone()
    local = instant.astimezone(zone)
    name = local.tzname() or ""
    text = format_datetime(local, "d MMM y, HH:mm", tzinfo=zone, locale=get_locale())
    return Markup('<time datetime="{}" title="{}">{} {}</time>').format(
        local.isoformat(timespec="seconds"), zone.key, text, name if name.isalpha() else f"UTC{name}"
    )
