"""Outgoing mail: one frozen payload and its true state."""

from datetime import datetime
from enum import StrEnum
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Holds, Record, code_column, column, in_workspace, refers_to


class MessageKind(StrEnum):
    SIGN_IN = "sign_in"
    STAFF_WELCOME = "staff_welcome"
    TEST = "test"
    INVITATION = "invitation"
    LEAD_NEWS = "lead_news"


class MessageState(StrEnum):
    NOT_REQUESTED = "not_requested"
    BLOCKED = "blocked"
    READY = "ready"
    SENDING = "sending"
    UNKNOWN = "unknown"
    ACCEPTED = "accepted"
    DELAYED = "delayed"
    DELIVERED = "delivered"
    BOUNCED = "bounced"
    REJECTED = "rejected"


class MailProblem(StrEnum):
    """Why a message has not gone. Servers' own words are not kept: they repeat addresses."""

    UNREACHABLE = "unreachable"
    INSECURE = "insecure"
    LOGIN_REFUSED = "login_refused"
    DEFERRED = "deferred"
    REFUSED = "refused"
    ANSWER_LOST = "answer_lost"
    WORKER_DIED = "worker_died"
    NO_LONGER_NEEDED = "no_longer_needed"
    KEY_CHANGED = "key_changed"


class Message(Record):
    __tablename__ = "messages"
    __table_args__ = (
        in_workspace(),
        refers_to("people", person_id="id"),
        sa.UniqueConstraint("workspace_id", "id"),
        sa.Index(None, "workspace_id", "created_at", "id"),
        sa.Index(None, "person_id", postgresql_where="person_id IS NOT NULL"),
        sa.Index("ix_messages_sending", "state_changed_at", postgresql_where="state = 'sending'"),
        sa.CheckConstraint("(kind = 'sign_in') = (workspace_id IS NULL)", name="owner"),
        sa.CheckConstraint("sealed_body IS NULL OR state IN ('ready', 'sending')", name="wiped"),
    )

    workspace_id: Mapped[UUID | None] = mapped_column(sort_order=-2)
    kind: Mapped[MessageKind] = code_column(MessageKind, checked=False)
    # The record that the message is about, which is checked again just before sending.
    about_id: Mapped[UUID | None]
    person_id: Mapped[UUID | None]

    recipient: Mapped[str] = column(Holds.PERSONAL)
    sender: Mapped[str] = column(Holds.BUSINESS)
    sender_name: Mapped[str] = column(Holds.BUSINESS)
    reply_to: Mapped[str | None] = column(Holds.BUSINESS)
    subject: Mapped[str] = column(Holds.PERSONAL)
    # What staff may read. If the real text holds a secret, it is in sealed_body and masked here.
    body: Mapped[str] = column(Holds.PERSONAL)
    sealed_body: Mapped[bytes | None] = column(Holds.SECRET)

    state: Mapped[MessageState] = code_column(MessageState)
    state_changed_at: Mapped[datetime]
    attempts: Mapped[int]
    next_attempt_at: Mapped[datetime | None]
    problem: Mapped[MailProblem | None] = code_column(MailProblem, checked=False)
    transport: Mapped[str | None] = column(Holds.TECHNICAL)

    def __str__(self) -> str:
        return self.subject
