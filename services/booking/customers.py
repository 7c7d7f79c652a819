"""Enrolling customers, taking down callers, and turning either away."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa

from models.booking import Booking, Customer
from models.events import ActorKind, EventKind
from models.limits import Revision
from models.mail import MailProblem, Message, MessageKind
from models.people import Person, PersonName
from services import accounts, mail
from services.actors import Actor
from services.booking.access import admit
from services.errors import Conflict, Invalid
from services.events import record
from services.guard import DESK, KEEP, OWNERS, Keep, guarded, require_revision
from services.people.emails import Email, email_key
from services.people.phones import Phone, digits_in, digits_of
from services.people.records import lock_person
from services.transaction import Transaction

BIND_WITHIN = timedelta(days=14)
NOT_MAILABLE = "This customer is deactivated, or has no address."


def booking_link(tx: Transaction, path: str = "") -> str:
    return f"{tx.foyer.site_url}/book/{tx.workspace.slug}/{path}"


def recipient_of(tx: Transaction, customer: Customer) -> str | None:
    """An account's main address, or the one that staff took down. Never one from a customer's request."""
    if not (customer.active and tx.workspace.active):
        return None
    return accounts.primary_address(tx, customer.account_id) if customer.account_id else customer.email


def _welcome(tx: Transaction, customer: Customer) -> mail.Draft:
    if (address := recipient_of(tx, customer)) is None:
        raise Conflict(NOT_MAILABLE, code="customer_inactive")
    deadline = "Please sign in for the first time within 14 days." if customer.bind_until else ""
    text = mail.worded(tx, MessageKind.BOOKING_WELCOME, email=address, link=booking_link(tx), deadline=deadline)
    return mail.Draft(MessageKind.BOOKING_WELCOME, address, *text, about_id=customer.id, person_id=customer.person_id)


def rewrite_welcome(tx: Transaction, message: Message) -> mail.Draft:
    return _welcome(tx, tx.session.scalars(tx.select(Customer).filter_by(id=message.about_id)).one())


def check_welcome(tx: Transaction, message: Message) -> MailProblem | None:
    [customer] = tx.lock_where(Customer, Customer.id == message.about_id)
    return mail.recipient_problem(message, recipient_of(tx, customer))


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
        mail.queue_message(tx, _welcome(tx, customer))
    return customer


def _same_name(one: str, other: str) -> bool:
    return sorted(one.casefold().replace(",", " ").split()) == sorted(other.casefold().replace(",", " ").split())


def _lock_by_phone(tx: Transaction, name: str, phone: str) -> Customer | None:
    tx.lock_name(f"caller {tx.workspace_id} {digits_of(phone)}")
    same_number = tx.session.scalars(tx.select(Customer).where(digits_in(Customer.phone) == digits_of(phone)))
    return next((tx.lock(Customer, each.id) for each in same_number.all() if _same_name(each.name or "", name)), None)


def _require_same(customer: Customer, name: str, phone: str | None) -> None:
    """What was typed would otherwise be dropped, and the booking filed under someone else."""
    other_phone = phone and customer.phone and digits_of(phone) != digits_of(customer.phone)
    if other_phone or not _same_name(customer.name or name, name):
        known = ", ".join(filter(None, (customer.name, customer.phone)))
        message = (
            f"This address is the customer {known}. Use those details, or leave it empty to book for someone else."
        )
        raise Conflict(message, code="other_customer", fields={"email": message})


def lock_caller(tx: Transaction, actor: Actor, name: str, email: str | None, phone: str | None) -> Customer:
    """A known address, or else name and number, means that customer. Taking down another lets nobody sign in."""
    if phone and not email and (regular := _lock_by_phone(tx, name, phone)):
        return regular
    person_id = _lock_person(tx, email)
    if customer := _lock_known(tx, _key(tx, email), accounts.account_holding(tx, email) if email else None):
        _require_same(customer, name, phone)
    else:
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
    email: Email | Keep | None = KEEP,
) -> Customer:
    """An address can be corrected only until an account holds the customer. From then on it is theirs to change."""
    readdressed = email not in (KEEP, tx.get(Customer, customer_id).email)
    email = None if email is KEEP else email
    person_id = _lock_person(tx, email) if readdressed else None
    customer = tx.lock(Customer, customer_id)
    revision = require_revision(customer.revision, expected_revision)
    if person_id:
        if customer.account_id:
            raise Invalid.field("email", "This customer signs in, and changes their address on their account page.")
        if email and _lock_known(tx, _key(tx, email), accounts.account_holding(tx, email)) not in (None, customer):
            raise Conflict(message := "Another customer has this address.", code="taken", fields={"email": message})
        customer.email, customer.email_key, customer.person_id = email, _key(tx, email), person_id
        customer.bind_until = customer.bind_until if email else None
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
