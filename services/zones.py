"""Time zones by name."""

import zoneinfo
from datetime import UTC, datetime
from functools import cache
from typing import Annotated

from pydantic import AfterValidator


@cache
def zone_names() -> dict[str, str]:
    """Every IANA zone, by its lower-case name."""
    return {name.lower(): name for name in sorted(zoneinfo.available_timezones() - {"localtime", "Factory"})}


def known_zone(typed: str) -> str:
    if name := zone_names().get(typed.strip().lower().replace(" ", "_")):
        return name
    raise ValueError("Use the name of a time zone, such as Europe/Berlin.")


Zone = Annotated[str, AfterValidator(known_zone)]


def utc_text(moment: datetime) -> str:
    """How an instant is written in JSON."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")
