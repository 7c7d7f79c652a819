"""Who sees which leads, and the area's lock order: person, then lead."""

from collections.abc import Collection
from uuid import UUID

import sqlalchemy as sa

from models.leads import Lead, Stage
from models.people import Person
from services.actors import Actor
from services.errors import Conflict, NotFound
from services.guard import DESK, STAFF, require_role
from services.transaction import Transaction


def sees_all_leads(tx: Transaction, actor: Actor) -> bool:
    return require_role(tx, actor, STAFF).role in DESK


def visible_leads(tx: Transaction, actor: Actor) -> sa.Select[Lead]:
    """Every read of leads starts here. An agent sees only those that are assigned to them now."""
    if sees_all_leads(tx, actor):
        return tx.select(Lead)
    return tx.select(Lead).where(Lead.assignee_id == require_role(tx, actor, STAFF).id)


def lock_leads(tx: Transaction, lead_ids: Collection[UUID]) -> None:
    if missing := [lead_id for lead_id in lead_ids if not tx.holds(lead_id)]:
        people = tx.select(Lead).with_only_columns(Lead.person_id).where(Lead.id.in_(missing))
        tx.lock_all(Person, tx.connection.scalars(people).all())
        tx.lock_all(Lead, missing)


def lock_lead(tx: Transaction, actor: Actor, lead_id: UUID) -> Lead:
    """Whose it is, is read after the wait. Someone else's lead looks like no lead at all."""
    lock_leads(tx, [lead_id])
    lead = tx.lock(Lead, lead_id)
    if not (sees_all_leads(tx, actor) or lead.assignee_id == require_role(tx, actor, STAFF).id):
        raise NotFound
    return lead


def lock_won_lead(tx: Transaction, actor: Actor, lead_id: UUID) -> Lead:
    lead = lock_lead(tx, actor, lead_id)
    if lead.stage != Stage.WON or lead.redacted_at:
        raise Conflict("Only a lead that is won, and not redacted, can become a client.", code="wrong_state")
    return lead
