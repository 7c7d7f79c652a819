"""Tables, constraints and enums. Importing the package registers every table."""

from models import (
    accounts,
    booking,
    events,
    installation,
    leads,
    mail,
    people,
    portal,
    requests,
    waitlist,
    webhooks,
    workspaces,
)
from models.base import Base

__all__ = [
    "Base",
    "accounts",
    "booking",
    "events",
    "installation",
    "leads",
    "mail",
    "people",
    "portal",
    "requests",
    "waitlist",
    "webhooks",
    "workspaces",
]
