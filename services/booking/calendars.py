"""iCalendar files: in notices, for download, and as a resource's feed. All times are in UTC."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from uuid import UUID

from sqlalchemy.orm import joinedload

from models.booking import Booking, BookingChange, BookingStatus, Resource
from services import lookups
from services.booking.availability import resource_name
from services.errors import NotFound
from services.keys import TOKEN_PATTERN, token_digest
from services.runtime import Foyer
from services.staff import office_link
from services.transaction import Transaction, run

if TYPE_CHECKING:
    from icalendar import Event

FEED_LOOKS_BACK = timedelta(days=30)


def _event(booking_id: UUID, revision: int, stamp: datetime, start: datetime, end: datetime, **texts: Any) -> "Event":
    # Imported here, as below: an installation without bookings never needs it.
    from icalendar import Event

    event = Event()
    times = {"dtstamp": stamp, "dtstart": start, "dtend": end}
    fields = {
        "uid": str(booking_id),
        "sequence": revision - 1,
        **{name: at.astimezone(UTC) for name, at in times.items()},
    }
    for name, value in (fields | {name: text for name, text in texts.items() if text}).items():
        event.add(name, value)
    return event


def _calendar(method: str, events: list["Event"], name: str | None = None) -> str:
    from icalendar import Calendar

    calendar = Calendar()
    for field, value in {
        "version": "2.0",
        "prodid": "-//Foyer//Booking//EN",
        "method": method,
        "x-wr-calname": name,
    }.items():
        if value:
            calendar.add(field, value)
    calendar.subcomponents.extend(events)
    content: bytes = calendar.to_ical()
    return content.decode()


def _mailto(address: str) -> str:
    return f"mailto:{quote(address, safe='@+')}"


def invitation(
    tx: Transaction, change: BookingChange, place: str | None, link: str, attendee: str | None = None
) -> str:
    """One UID for all of a booking's changes, so that each replaces the last. With no attendee it is a plain copy."""
    slot, workspace, resource = change.slot, tx.workspace, resource_name(tx, change.slot["resource_id"])
    event = _event(
        change.booking_id,
        change.revision,
        change.created_at,
        datetime.fromisoformat(slot["starts_at"]),
        datetime.fromisoformat(slot["ends_at"]),
        summary=f"{slot['service_name']} at {workspace.name}" + (f" ({resource})" if resource else ""),
        location=change.new_slot and place,
        description=change.new_slot and link and f"Declining here does not cancel it. To move or cancel it: {link}",
        status="CONFIRMED" if change.new_slot else "CANCELLED",
    )
    if attendee is None:
        return _calendar("PUBLISH", [event])
    # The sender, and not the Reply-To, which may change: calendars ignore an update from another organizer.
    event.add("organizer", _mailto(tx.foyer.mail_from), parameters={"CN": workspace.name})
    event.add("attendee", _mailto(attendee), parameters={"ROLE": "REQ-PARTICIPANT", "RSVP": "TRUE"})
    return _calendar("REQUEST" if change.new_slot else "CANCEL", [event])


def _feed(tx: Transaction, digest: bytes) -> str:
    resource = tx.session.scalar(tx.select(Resource).filter_by(feed_digest=digest))
    if resource is None or not tx.workspace.active:
        raise NotFound
    query = tx.select(Booking).filter_by(resource_id=resource.id, status=BookingStatus.CONFIRMED)
    query = query.where(Booking.starts_at > tx.now - FEED_LOOKS_BACK).order_by(Booking.starts_at)
    events = [
        _event(
            booking.id,
            booking.revision,
            booking.updated_at,
            booking.starts_at,
            booking.slot.ends_at,
            summary=f"{booking.slot.service_name}: {booking.customer.name or booking.reference}",
            location=booking.service.place,
            description=office_link(tx, f"bookings/{booking.id}"),
        )
        for booking in tx.session.scalars(
            query.options(*map(joinedload, (Booking.slot, Booking.customer, Booking.service)))
        )
    ]
    return _calendar("PUBLISH", events, f"{tx.workspace.name}: {resource.name}")


def read_feed(foyer: Foyer, token: str) -> str:
    """Whoever has the link sees services, times and names, and no address, phone number or answer."""
    if not re.fullmatch(TOKEN_PATTERN, token):
        raise NotFound
    digest = token_digest(token)
    return run(foyer, lookups.workspace_by_feed(foyer, digest), _feed, digest)
