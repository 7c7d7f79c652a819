"""Working a lead. Each change names the revision that it started from, and makes the next."""

from datetime import date, timedelta
from uuid import UUID

from models.events import EventKind
from models.leads import CLOSED_STAGES, NEXT_STAGE, OPEN_STAGES, Lead, Note, NoteBody, Stage
from models.limits import Revision
from models.workspaces import Member, Role
from services.actors import Actor
from services.errors import Conflict, Forbidden, Invalid
from services.events import Detail, record
from services.guard import DESK, OWNERS, STAFF, guarded, require_revision, require_role
from services.leads.access import lock_lead, lock_leads
from services.leads.staff_mail import tell_assignee
from services.staff import active_staff
from services.transaction import Transaction

FURTHEST_FOLLOW_UP = timedelta(days=3660)


def _lock_open(tx: Transaction, actor: Actor, lead_id: UUID, expected_revision: int) -> Lead:
    lead = lock_lead(tx, actor, lead_id)
    require_revision(lead.revision, expected_revision)
    if lead.closed_at:
        raise Conflict(f"This lead is closed as {lead.stage}, and stays as it is.", code="wrong_state")
    return lead


def revise(tx: Transaction, actor: Actor, lead: Lead, kind: EventKind, **details: Detail) -> Lead:
    lead.revision, lead.updated_at = lead.revision + 1, tx.now
    record(tx, actor, kind, lead, **details, revision=lead.revision)
    return lead


def _hand_to(tx: Transaction, actor: Actor, lead: Lead, assignee_id: UUID | None) -> Lead:
    previous, lead.assignee_id = lead.assignee_id, assignee_id
    return revise(tx, actor, lead, EventKind.LEAD_ASSIGNED, previous_assignee_id=previous, assignee_id=assignee_id)


@guarded(DESK, lock_batch=lock_leads)
def assign_lead(
    tx: Transaction, actor: Actor, *, lead_id: UUID, expected_revision: Revision, assignee_id: UUID | None
) -> Lead:
    """Give it to a member, or with None to nobody. An agent who had it loses it at once."""
    lead = _lock_open(tx, actor, lead_id, expected_revision)
    assignee = active_staff(tx).get(assignee_id) if assignee_id else None
    if assignee_id and assignee is None:
        raise Invalid.field("assignee_id", "Choose someone who is on the staff and has signed in.")
    if assignee_id == lead.assignee_id:
        return lead
    if assignee and assignee.account_id != actor.account_id:
        tell_assignee(tx, lead.id, assignee)
    return _hand_to(tx, actor, lead, assignee_id)


def release_leads(tx: Transaction, actor: Actor, member: Member) -> None:
    """Someone is leaving, under the exclusive workspace lock: their open leads go back to the queue."""
    for lead in tx.lock_where(Lead, Lead.assignee_id == member.id, Lead.closed_at.is_(None)):
        _hand_to(tx, actor, lead, None)


def stages_open_to(member: Member, lead: Lead) -> list[Stage]:
    """An owner may correct an open stage to any other. The assignee goes one step forward."""
    if lead.closed_at:
        return []
    if member.role == Role.OWNER:
        return [stage for stage in OPEN_STAGES if stage != lead.stage]
    return [NEXT_STAGE[lead.stage]] if lead.assignee_id == member.id and lead.stage in NEXT_STAGE else []


def _enter_stage(tx: Transaction, actor: Actor, lead: Lead, stage: Stage) -> Lead:
    previous, lead.stage = lead.stage, stage
    return revise(tx, actor, lead, EventKind.STAGE_CHANGED, old_stage=previous, new_stage=stage)


@guarded(STAFF)
def move_lead(tx: Transaction, actor: Actor, *, lead_id: UUID, expected_revision: Revision, stage: Stage) -> Lead:
    """A stage is staff's own entry. It proves no message, offer or payment."""
    lead, member = _lock_open(tx, actor, lead_id, expected_revision), require_role(tx, actor, STAFF)
    if stage in CLOSED_STAGES:
        return close_lead(tx, actor, lead_id=lead_id, expected_revision=expected_revision, stage=stage)
    if member.role != Role.OWNER and lead.assignee_id != member.id:
        raise Forbidden("Only the lead's assignee or an owner can move it.")
    if stage not in stages_open_to(member, lead):
        rule = "is already there" if stage == lead.stage else "goes forward one stage at a time"
        raise Conflict(f"This lead is at {lead.stage}, and {rule}.", code="wrong_state")
    return _enter_stage(tx, actor, lead, stage)


@guarded(OWNERS, lock_batch=lock_leads)
def close_lead(tx: Transaction, actor: Actor, *, lead_id: UUID, expected_revision: Revision, stage: Stage) -> Lead:
    """For good: the person's next inquiry starts a new lead."""
    lead = _lock_open(tx, actor, lead_id, expected_revision)
    if stage not in CLOSED_STAGES:
        raise Invalid.field("stage", "A lead closes as won or lost.")
    lead.closed_at, lead.follow_up_on = tx.now, None
    return _enter_stage(tx, actor, lead, stage)


@guarded(STAFF)
def add_note(tx: Transaction, actor: Actor, *, lead_id: UUID, expected_revision: Revision, body: NoteBody) -> Note:
    lead = lock_lead(tx, actor, lead_id)
    if lead.redacted_at:
        raise Conflict("This lead was redacted, so it takes no more notes.", code="redacted")
    _lock_open(tx, actor, lead_id, expected_revision)
    author = require_role(tx, actor, STAFF)
    note = tx.add(Note(lead_id=lead.id, author_id=author.id, author=author, body=body))
    revise(tx, actor, lead, EventKind.NOTE_ADDED, note_id=note.id)
    return note


@guarded(STAFF)
def set_follow_up(
    tx: Transaction, actor: Actor, *, lead_id: UUID, expected_revision: Revision, on: date | None
) -> Lead:
    lead = _lock_open(tx, actor, lead_id, expected_revision)
    if not tx.workspace.follow_ups:
        raise Conflict("An owner has to turn on follow-up dates first.")
    if on and abs(on - tx.now.date()) > FURTHEST_FOLLOW_UP:
        raise Invalid.field("on", "Check the year: this date is more than ten years away.")
    lead.follow_up_on = on
    return revise(tx, actor, lead, EventKind.FOLLOW_UP_SET if on else EventKind.FOLLOW_UP_CLEARED)
