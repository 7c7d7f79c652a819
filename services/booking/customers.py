"""Enrolling customers, taking down callers, and turning either away."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa

from models.booking import Booking, Customer
from models.events import ActorKind, EventKind
from models.limits import Revision
from models.mail import MessageKind
from models.people import Person, PersonName
from services import accounts, mail
from services.actors import Actor
from services.booking.access import admit
from services.errors import Conflict, Invalid
from services.events import record
from services.guard import DESK, OWNERS, guarded, require_revision
from services.people.emails import Email, email_key
from services.people.phones import Phone
from services.people.records import lock_person
from services.transaction import Transaction

BIND_WITHIN = timedelta(days=14)


def booking_link(tx: Transaction, path: str = "") -> str:
    return f"{tx.foyer.site_url}/book/{tx.workspace.slug}/{path}"


def _key(tx: Transaction, email: str | None) -> str | None:
    return email and email_key(email, ignore_case=tx.workspace.ignore_email_case)


def _lock_known(tx: Transaction, key: str | None, account_id: UUID | None) -> Customer | None:
    """The customer whom this account or address means. Hold the address's person first."""
    if key is None:
        return None
    found = tx.lock_where(Customer, (Customer.email_key == key) | (Customer.account_id.in_([account_id])))
    for customer in sorted(found, key=lambda each: (each.account_id is None, each.account_id != account_id)):
        if customer.account_id in (None, account_id):
            return customer
        # The address in another letter case, unless the account has given it up since.
        if account_id is None and key in accounts.verified_keys(tx, Actor(ActorKind.RECIPIENT, customer.account_id)):
            return customer
    return None


def _add(tx: Transaction, person_id: UUID, email: str | None) -> Customer:
    details = {"email": email, "email_key": _key(tx, email), "active": True, "self_enrolled": False, "revision": 1}
    return tx.add(Customer(person_id=person_id, **details))


def _fill_in(tx: Transaction, customer: Customer, name: str | None, phone: str | None = None) -> None:
    """Only what is empty. The person gets the name if they are locked already: it is too late to lock them now."""
    customer.name, customer.phone = customer.name or name, customer.phone or phone
    for person in tx.lock_all(Person, [customer.person_id] if tx.holds(customer.person_id) else []):
        person.name = person.name or customer.name
    tx.flush()


def _lock_person(tx: Transaction, email: str | None) -> UUID:
    return tx.lock(Person, lock_person(tx, email, _key(tx, email))).id


@guarded(DESK)
def enrol_customer(
    tx: Transaction,
    actor: Actor,
    *,
    email: Email | None = None,
    account_id: UUID | None = None,
    name: PersonName | None = None,
    send_link: bool = False,
) -> Customer:
    """By address or by account id. It also takes back a deactivated customer, and opens the door to a caller."""
    address, account_id = accounts.identify(tx, email, account_id)
    person_id = _lock_person(tx, address)
    customer = _lock_known(tx, _key(tx, address), account_id)
    if customer and customer.account_id and customer.active and not customer.self_enrolled:
        message = "This person is already a customer."
        raise Conflict(message, code="already_enrolled", fields={"email": message})
    customer = customer or _add(tx, person_id, address)
    customer.account_id = customer.account_id or account_id
    customer.bind_until = None if customer.account_id else tx.now + BIND_WITHIN
    customer.active, customer.self_enrolled = True, False
    _fill_in(tx, customer, name)
    record(tx, actor, EventKind.CUSTOMER_ENROLLED, customer)
    if send_link:
        deadline = "Please sign in for the first time within 14 days." if customer.bind_until else ""
        text = mail.worded(tx, MessageKind.BOOKING_WELCOME, email=address, link=booking_link(tx), deadline=deadline)
        draft = mail.Draft(
            MessageKind.BOOKING_WELCOME, address, *text, about_id=customer.id, person_id=customer.person_id
        )
        mail.queue_message(tx, draft)
    return customer


def lock_caller(tx: Transaction, actor: Actor, name: str, email: str | None, phone: str | None) -> Customer:
    """A known address means that customer. Anyone else is taken down, which lets nobody sign in."""
    person_id = _lock_person(tx, email)
    customer = _lock_known(tx, _key(tx, email), accounts.account_holding(tx, email) if email else None)
    if customer is None:
        customer = _add(tx, person_id, email)
        record(tx, actor, EventKind.CUSTOMER_ADDED, customer)
    _fill_in(tx, customer, name, phone)
    return customer


def lock_self(tx: Transaction, actor: Actor, name: str | None) -> Customer:
    """The actor's customer row, which open enrolment makes with their first booking."""
    if (customer := admit(tx, actor, lock=True)) is None:
        address = accounts.primary_address(tx, actor.require_account())
        person_id = _lock_person(tx, address)
        if (customer := admit(tx, actor, lock=True)) is None:
            customer = _add(tx, person_id, address)
            customer.account_id, customer.self_enrolled = actor.account_id, True
            record(tx, actor, EventKind.CUSTOMER_JOINED, customer)
    _fill_in(tx, customer, name)
    return customer


@guarded(DESK)
def correct_customer(
    tx: Transaction,
    actor: Actor,
    *,
    customer_id: UUID,
    expected_revision: Revision,
    name: PersonName | None,
    phone: Phone | None,
    email: Email | None = None,
) -> Customer:
    """An address can be corrected only until an account holds the customer. From then on it is theirs to change."""
    readdressed = email is not None and email != tx.get(Customer, customer_id).email
    person_id = _lock_person(tx, email) if readdressed else None
    customer = tx.lock(Customer, customer_id)
    revision = require_revision(customer.revision, expected_revision)
    if email and person_id:
        if customer.account_id:
            raise Invalid.field("email", "This customer signs in, and changes their address on their account page.")
        if _lock_known(tx, _key(tx, email), accounts.account_holding(tx, email)) not in (None, customer):
            raise Conflict(message := "Another customer has this address.", code="taken", fields={"email": message})
        customer.email, customer.email_key, customer.person_id = email, _key(tx, email), person_id
        tx.connection.execute(sa.update(Booking).filter_by(customer_id=customer.id).values(person_id=person_id))
    customer.name, customer.phone, customer.revision = name, phone, revision
    _fill_in(tx, customer, name)
    record(tx, actor, EventKind.CUSTOMER_CHANGED, customer)
    return customer


def _lock_customers(tx: Transaction, customer_ids: Collection[UUID]) -> None:
    tx.lock_all(Customer, customer_ids)


@guarded(OWNERS, lock_batch=_lock_customers)
def deactivate_customer(tx: Transaction, actor: Actor, *, customer_id: UUID) -> Customer:
    """Their bookings stay, and they are not told."""
    customer = tx.lock(Customer, customer_id)
    if not customer.active:
        raise Conflict("This customer is already deactivated.", code="wrong_state")
    customer.active, customer.bind_until = False, None
    record(tx, actor, EventKind.CUSTOMER_DEACTIVATED, customer)
    return customer


def customer_is_active(tx: Transaction, customer_id: UUID) -> bool:
    return tx.lock(Customer, customer_id).active and tx.workspace.active
