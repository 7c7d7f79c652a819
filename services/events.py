"""Writing and reading the event log."""

from collections.abc import Sequence
from enum import StrEnum
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from models.base import Record
from models.events import Event, EventKind
from models.waitlist import Program
from services.actors import Actor
from services.guard import acting_member
from services.transaction import Transaction

Detail = StrEnum | UUID | int | None
HISTORY_LENGTH = 100


def record(tx: Transaction, actor: Actor, kind: EventKind, subject: Record, **details: Detail) -> None:
    """Log what happened to a record. Details are ids, numbers and fixed codes: free text is refused."""
    if not all(isinstance(value, Detail) for value in details.values()):
        raise TypeError("An event holds only ids, numbers and fixed codes.")
    member = acting_member(tx, actor)
    tx.append(
        Event,
        kind=kind,
        actor_kind=actor.kind,
        account_id=actor.account_id,
        member_id=member.id if member else None,
        subject_id=subject.id,
        person_id=getattr(subject, "person_id", None),
        program_id=subject.id if isinstance(subject, Program) else getattr(subject, "program_id", None),
        details={
            name: str(value) if isinstance(value, UUID) else value
            for name, value in details.items()
            if value is not None
        },
    )


def events_about(subject_id: UUID, **details: UUID) -> sa.ColumnElement[bool]:
    """For `history`: a record's events, or only those of them that name these ids."""
    named = (Event.details[name].astext == str(value) for name, value in details.items())
    return sa.and_(Event.subject_id == subject_id, *named)


def history(tx: Transaction, about: sa.ColumnElement[bool]) -> Sequence[Event]:
    """The latest events that match, newest first."""
    query = (
        sa.select(Event)
        .where(Event.workspace_id == tx.workspace_id, about)
        .options(joinedload(Event.member), joinedload(Event.program))
        .order_by(Event.created_at.desc(), Event.id.desc())
        .limit(HISTORY_LENGTH)
    )
    return tx.session.scalars(query).all()
