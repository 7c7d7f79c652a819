"""Queuing mail. The payload is frozen here, in the transaction of the change that it reports."""

from datetime import datetime
from uuid import UUID

from models.events import EventKind
from models.mail import Message, MessageKind, MessageState
from services.actors import Actor
from services.errors import Conflict
from services.events import record
from services.guard import DESK, OWNERS, guarded
from services.jobs.queue import URGENT, Job, Task
from services.people.emails import Email
from services.transaction import Transaction

SEAL_PURPOSE = "mail body"
SECRET_MASK = "[hidden]"


def schedule(tx: Transaction, message: Message, at: datetime | None = None) -> None:
    message.next_attempt_at = at or tx.now
    priority = URGENT if message.kind == MessageKind.SIGN_IN else 0
    tx.jobs.append(Job(Task.SEND_MAIL, message.id, priority, not_before=at))


def queue_message(
    tx: Transaction,
    kind: MessageKind,
    *,
    to: str,
    subject: str,
    body: str,
    secrets: tuple[str, ...] = (),
    sender_name: str = "Foyer",
    about_id: UUID | None = None,
    person_id: UUID | None = None,
) -> Message:
    """Queue one plain-text mail. Any `secrets` in the body are stored only encrypted, until it settles."""
    workspace = tx.workspace if tx.scope else None
    readable = body
    for secret in secrets:
        readable = readable.replace(secret, SECRET_MASK)
    message = Message(
        workspace_id=tx.scope,
        kind=kind,
        about_id=about_id,
        person_id=person_id,
        recipient=to,
        sender=tx.foyer.mail_from,
        sender_name=(workspace.sender_name or workspace.name) if workspace else sender_name,
        reply_to=workspace.reply_to if workspace else None,
        subject=subject,
        body=readable,
        sealed_body=tx.foyer.keys.seal(SEAL_PURPOSE, body) if secrets else None,
        state=MessageState.READY,
        state_changed_at=tx.now,
        attempts=0,
    )
    schedule(tx, tx.add(message))
    return message


@guarded(OWNERS)
def send_test_mail(tx: Transaction, actor: Actor, *, to: Email) -> Message:
    name = tx.workspace.name
    body = f"This is a test of the mail settings of {name}.\n\nIf you can read it, mail is getting through.\n"
    message = queue_message(tx, MessageKind.TEST, to=to, subject=f"Test mail from {name}", body=body)
    record(tx, actor, EventKind.TEST_MAIL_QUEUED, message)
    return message


@guarded(DESK)
def retry_message(tx: Transaction, actor: Actor, *, message_id: UUID) -> Message:
    """Bring forward the next attempt at a message that is certain not to have gone."""
    message = tx.lock(Message, message_id)
    if message.state != MessageState.READY:
        raise Conflict("This message is no longer waiting to be sent.", code="wrong_state")
    schedule(tx, message)
    record(tx, actor, EventKind.MAIL_RETRIED, message)
    return message
