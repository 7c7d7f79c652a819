"""Services, free slots and one's own bookings, as JSON."""

from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from flask import Response, jsonify

from config.web.access import Routes, signed_in
from config.web.api import Body, Json, ListQuery
from config.web.booking import (
    FAMILY,
    WITH_HISTORY,
    Cancellation,
    Move,
    NewBooking,
    RangeQuery,
    booking_of,
    present_booking,
    present_policy,
    present_service,
    present_slot,
)
from config.web.context import foyer
from config.web.cookies import viewer
from microsite.booking.visits import own_booking, public_place
from microsite.workspaces import chosen_workspace
from models.booking import BookableService, Booking, BookingChange, Slot
from services import booking, lookups
from services.errors import Invalid
from services.transaction import Transaction, run

T = TypeVar("T")

routes = Routes("booking_api", __name__, url_prefix="/api", family=FAMILY)

BOOKING = "/me/bookings/<uuid:booking_id>"


class SlotQuery(RangeQuery):
    service_id: UUID


def _as_customer(work: Callable[[Transaction], T]) -> T:
    def admitted(tx: Transaction) -> T:
        booking.admit(tx, viewer().actor)
        return work(tx)

    return run(foyer(), chosen_workspace(lookups.workspaces_of_customer, booking.NotEnrolled), admitted)


def _change(service: Callable[..., BookingChange], body: type[Body], **arguments: Any) -> Json:
    workspace_id = _as_customer(lambda tx: tx.workspace_id)  # so that a stranger learns nothing from a bad body
    change = run(foyer(), workspace_id, service, viewer().actor, **arguments, **body.arguments())
    return run(foyer(), workspace_id, lambda tx: present_booking(booking_of(tx, change), change.revision))


@routes.get("/services")
@signed_in
def list_services() -> Response:
    def read(tx: Transaction) -> Response:
        items = [present_service(each) | {"place": public_place(each)} for each in booking.active_services(tx)]
        return jsonify(items=items, nextCursor=None, policy=present_policy(tx.workspace))

    return _as_customer(read)


@routes.get("/slots")
@signed_in
def list_slots() -> Response:
    def read(tx: Transaction) -> Response:
        asked = SlotQuery.read()
        if not tx.session.scalar(tx.select(BookableService).filter_by(id=asked.service_id, active=True)):
            raise Invalid.field("service_id", "No such service is being offered.")
        wanted = asked.model_dump(include={"service_id", "resource_id"}, exclude_none=True)
        query = booking.free_slots(tx).filter_by(**wanted).where(booking.starting_within(tx, *asked.edges()))
        return asked.answer(tx, query, Slot.starts_at, present_slot)

    return _as_customer(read)


@routes.get("/me/bookings")
@signed_in
def list_bookings() -> Response:
    def read(tx: Transaction) -> Response:
        query = booking.own_bookings(tx, viewer().actor).options(WITH_HISTORY)
        return ListQuery.read().answer(tx, query, Booking.starts_at, present_booking)

    return _as_customer(read)


@routes.post("/me/bookings")
@signed_in
def book() -> tuple[Json, int]:
    return _change(booking.book, NewBooking), 201


@routes.get(BOOKING)
@signed_in
def get_booking(booking_id: UUID) -> Json:
    def read(tx: Transaction) -> Json:
        found = own_booking(tx, booking_id)
        return present_booking(found) | {"place": found.service.place if found.changes[-1].new_slot else None}

    return _as_customer(read)


@routes.post(f"{BOOKING}/reschedule")
@signed_in
def move(booking_id: UUID) -> Json:
    return _change(booking.move_own, Move, booking_id=booking_id)


@routes.post(f"{BOOKING}/cancel")
@signed_in
def cancel(booking_id: UUID) -> Json:
    return _change(booking.cancel_own, Cancellation, booking_id=booking_id)
