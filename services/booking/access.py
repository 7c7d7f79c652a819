"""Whose bookings are whose. Signing in makes nobody a customer: staff enrol them, unless enrolment is open."""

import sqlalchemy as sa

from models.booking import Booking, Customer
from models.events import EventKind
from services import accounts, lookups
from services.actors import Actor
from services.errors import Outsider
from services.events import record
from services.runtime import Foyer
from services.transaction import Transaction, run


class NotEnrolled(Outsider):
    code = "not_enrolled"
    message = "Booking here is for enrolled customers. Ask the business to enrol the address that you signed in with."


def can_sign_in(tx: Transaction, customer: Customer) -> bool:
    """Whether they have an account here, or would get one by proving their address."""
    invited = customer.bind_until is not None and customer.bind_until > tx.now
    return bool(customer.account_id or (customer.email_key and (invited or tx.workspace.open_enrolment)))


def _bind(tx: Transaction, actor: Actor) -> Customer | None:
    """An address binds once, to the first account that holds it."""
    mine = Customer.account_id == actor.account_id
    waiting = Customer.account_id.is_(None) & Customer.email_key.in_(accounts.verified_keys(tx, actor))
    candidates = tx.lock_where(Customer, mine | waiting)
    for customer in candidates:
        if customer.account_id:
            return customer
    for customer in sorted(candidates, key=lambda customer: customer.bind_until is None):
        if customer.active and can_sign_in(tx, customer):
            customer.self_enrolled = not (customer.bind_until and customer.bind_until > tx.now)
            customer.account_id, customer.bind_until = actor.account_id, None
            record(tx, actor, EventKind.CUSTOMER_JOINED, customer)
            tx.flush()
            return customer
    return None


def _find(tx: Transaction, actor: Actor) -> Customer | None:
    return tx.session.scalar(tx.select(Customer).filter_by(account_id=actor.require_account())) or _bind(tx, actor)


def bind_pending_customers(foyer: Foyer, actor: Actor) -> None:
    addresses = run(foyer, None, accounts.list_addresses, actor.require_account())
    for workspace_id in lookups.workspaces_awaiting_customer(foyer, [address.email_key for address in addresses]):
        run(foyer, workspace_id, _find, actor)


def _was_turned_away(tx: Transaction, actor: Actor) -> bool:
    theirs = tx.select(Customer).where(Customer.email_key.in_(accounts.verified_keys(tx, actor)), ~Customer.active)
    return bool(tx.connection.scalar(sa.select(theirs.exists())))


def admit(tx: Transaction, actor: Actor, *, lock: bool = False) -> Customer | None:
    """The actor's active customer row. None is a newcomer whom open enrolment would take."""
    customer = _find(tx, actor)
    if customer and lock:
        customer = tx.lock(Customer, customer.id)
    welcome = customer.active if customer else tx.workspace.open_enrolment and not _was_turned_away(tx, actor)
    if not (welcome and tx.workspace.active):
        raise NotEnrolled
    return customer


def own_bookings(tx: Transaction, actor: Actor) -> sa.Select[Booking]:
    """Every read on the microsite starts here."""
    customer = admit(tx, actor)
    return tx.select(Booking).where(Booking.customer_id == customer.id if customer else sa.false())
