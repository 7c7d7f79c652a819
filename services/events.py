"""Writing and reading the event log."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.orm import joinedload

from models.events import Event, EventKind
from models.people import Person
from models.waitlist import Program
from services.actors import Actor
from services.guard import acting_member
from services.paging import page_of
from services.transaction import Transaction

Detail = StrEnum | UUID | int | None
HISTORY_LENGTH = 100


class Subject(Protocol):
    """A record, or a hot path's stand-in for one. Its `person_id` and `program_id` are logged if it has them."""

    @property
    def id(self) -> UUID: ...


def record(tx: Transaction, actor: Actor, kind: EventKind, subject: Subject, **details: Detail) -> None:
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
        person_id=subject.id if isinstance(subject, Person) else getattr(subject, "person_id", None),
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


def matching_events(tx: Transaction, about: sa.ColumnElement[bool]) -> sa.Select[Event]:
    query = sa.select(Event).where(Event.workspace_id == tx.workspace_id, about)
    return query.options(joinedload(Event.member), joinedload(Event.program))


def history(tx: Transaction, about: sa.ColumnElement[bool]) -> Sequence[Event]:
    """The latest events that match, newest first."""
    return page_of(tx, matching_events(tx, about), Event.created_at, limit=HISTORY_LENGTH, newest_first=True).items
