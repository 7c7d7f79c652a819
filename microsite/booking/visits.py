"""What the booking pages share: getting into the business's workspace, and how an appointment reads."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from flask import g
from sqlalchemy.orm import joinedload

from config.web.booking import WITH_HISTORY
from config.web.context import foyer
from config.web.cookies import find_viewer, viewer
from config.web.times import clock, local_text, reader_zone, zone_label
from models.booking import BookableService, Booking, BookingChange
from services import booking, lookups
from services.booking.local_times import as_published, zone_in
from services.errors import NotFound, SignedOut
from services.transaction import Transaction, run

T = TypeVar("T")

_LINK = re.compile(r"://|\bwww\.|\w\.[a-z]{2,}/\w", re.IGNORECASE)


class When(NamedTuple):
    day: str
    times: str
    zone: str
    # The same start at the business, if its clocks differ from the visitor's.
    there: str | None
    their_zone: str


def when(local_start_text: str, minutes: int) -> When:
    published = as_published(local_start_text)
    here = published.astimezone(reader_zone())
    there = local_text(published, "HH:mm" if published.date() == here.date() else "EEE HH:mm")
    return When(
        local_text(here, "EEEE d MMMM y"),
        f"{clock(published)}–{clock(published + timedelta(minutes=minutes))}",
        f"{reader_zone().key.replace('_', ' ')}, {zone_label(here)}".removesuffix(", UTC"),
        there if published.utcoffset() != here.utcoffset() else None,
        zone_in(local_start_text).replace("_", " "),
    )


def start_of(slot: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(slot["starts_at"])


def public_place(service: BookableService) -> str | None:
    """A meeting link would let anyone in, so only those who have booked see it."""
    return None if service.place is None or _LINK.search(service.place) else service.place


def visit(slug: str, work: Callable[[Transaction], T]) -> T:
    """Read as the visitor. Someone signed out gets in only where enrolment is open."""
    visitor = find_viewer()

    def admitted(tx: Transaction) -> T:
        if not tx.workspace.active:
            raise NotFound
        g.brand = tx.workspace
        if visitor:
            g.customer = booking.admit(tx, visitor.actor)
        elif not tx.workspace.open_enrolment:
            raise SignedOut
        return work(tx)

    return run(foyer(), lookups.workspace_by_slug(foyer(), slug), admitted)


def act(service: Callable[..., BookingChange], **arguments: Any) -> BookingChange:
    """After `visit`, in the same workspace."""
    return run(foyer(), g.brand.id, service, viewer().actor, **arguments)


def own_booking(tx: Transaction, booking_id: UUID) -> Booking:
    query = booking.own_bookings(tx, viewer().actor).where(Booking.id == booking_id)
    loads = WITH_HISTORY, *map(joinedload, (Booking.service, Booking.slot, Booking.resource))
    if found := tx.session.scalar(query.options(*loads)):
        return found
    raise NotFound
