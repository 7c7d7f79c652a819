"""The area's lock order, in one place: person, customer, service, resource, slot, booking."""

from collections.abc import Collection
from uuid import UUID

from models.booking import BookableService, Booking, Customer, Resource, Slot
from services import accounts
from services.booking.availability import all_resources
from services.errors import Invalid, NotFound
from services.transaction import Transaction


def share_service(tx: Transaction, service_id: UUID) -> BookableService:
    """Many may book a service at once, while a change to it waits for them, and they for it."""
    for service in tx.lock_where(BookableService, BookableService.id == service_id, shared=True):
        return service
    raise Invalid.field("service_id", "There is no such service.")


def lock_resource(tx: Transaction, resource_id: UUID | None) -> Resource:
    """None is the default resource."""
    try:
        return tx.lock(Resource, resource_id or next(each.id for each in all_resources(tx) if each.is_default))
    except NotFound:
        raise Invalid.field("resource_id", "There is no such resource.") from None


def lock_slots(tx: Transaction, slot_ids: Collection[UUID]) -> None:
    if missing := [slot_id for slot_id in slot_ids if not tx.holds(slot_id)]:
        resources = tx.select(Slot).with_only_columns(Slot.resource_id).where(Slot.id.in_(missing))
        tx.lock_all(Resource, set(tx.connection.scalars(resources)))
        tx.lock_all(Slot, missing)


def lock_customers_of(tx: Transaction, booking_ids: Collection[UUID]) -> None:
    """From here on these bookings stand still, so the slots that they name can be trusted."""
    owners = tx.select(Booking).with_only_columns(Booking.customer_id).where(Booking.id.in_(booking_ids))
    customers = tx.lock_all(Customer, set(tx.connection.scalars(owners)))
    accounts.load_primary_addresses(tx, [customer.account_id for customer in customers if customer.account_id])


def lock_bookings(tx: Transaction, booking_ids: Collection[UUID], *, target_id: UUID | None = None) -> None:
    """`target_id` is the slot that one of them is moving to."""
    if missing := [booking_id for booking_id in booking_ids if not tx.holds(booking_id)]:
        lock_customers_of(tx, missing)
        bookings = tx.session.scalars(tx.select(Booking).where(Booking.id.in_(missing))).all()
        for booking in bookings if target_id else ():
            share_service(tx, booking.service_id)
        lock_slots(tx, [*(booking.slot_id for booking in bookings), *([target_id] if target_id else [])])
        tx.lock_all(Booking, missing)


def lock_booking(tx: Transaction, booking_id: UUID, *, target_id: UUID | None = None) -> Booking:
    lock_bookings(tx, [booking_id], target_id=target_id)
    return tx.lock(Booking, booking_id)
