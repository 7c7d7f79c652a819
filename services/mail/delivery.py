"""Sending: claim and commit, call the adapter outside any transaction, then record what it said."""

import logging
from collections.abc import Callable, Mapping
from datetime import timedelta
from uuid import UUID

import sqlalchemy as sa

from models.mail import MailProblem, Message, MessageKind, MessageState
from services.keys import UnknownKey
from services.mail.outbox import SEAL_PURPOSE, schedule
from services.mail.transport import OutcomeUnknown, Outgoing, SendFailed, TryLater
from services.runtime import Foyer
from services.transaction import Transaction, run

# Asked just before sending, with the id of what the message is about: is it still wanted?
# It runs before the message is locked, because messages come last in the lock order.
SendCheck = Callable[[Transaction, UUID], bool]

log = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=10)
LONGEST_RETRY = timedelta(hours=1)
GIVE_UP_AFTER = timedelta(hours=24)
# Longer than any adapter's timeouts add up to.
SEND_LEASE = timedelta(minutes=5)
SIGN_IN_MAIL_KEPT = timedelta(days=1)


def deliver(
    foyer: Foyer, workspace_id: UUID | None, message_id: UUID, *, checks: Mapping[MessageKind, SendCheck]
) -> None:
    outgoing = run(foyer, workspace_id, _claim, message_id, checks)
    if outgoing is None:
        return
    failure = None
    try:
        foyer.mail.send(outgoing)
    except SendFailed as error:
        failure = error
    run(foyer, workspace_id, _record_outcome, message_id, failure)


def _enter(tx: Transaction, message: Message, state: MessageState, problem: MailProblem | None = None) -> None:
    message.state, message.problem, message.state_changed_at = state, problem, tx.now
    message.next_attempt_at = None
    if problem and problem != MailProblem.NO_LONGER_NEEDED:
        # The only trace of a sign-in mail, which shows in no grid.
        log.warning("The %s mail %s is %s: %s.", message.kind, message.id, state, problem)
    if state not in (MessageState.READY, MessageState.SENDING):
        message.sealed_body = None


def _claim(tx: Transaction, message_id: UUID, checks: Mapping[MessageKind, SendCheck]) -> Outgoing | None:
    message = tx.session.scalar(tx.select(Message).filter_by(id=message_id, state=MessageState.READY))
    if message is None:
        return None
    try:
        body = tx.foyer.keys.unseal(SEAL_PURPOSE, message.sealed_body) if message.sealed_body else message.body
    except UnknownKey:
        body = None
    check = checks.get(message.kind)
    wanted = body is not None and (check is None or message.about_id is None or check(tx, message.about_id))

    message = tx.lock(Message, message_id)
    if message.state != MessageState.READY or (message.next_attempt_at or tx.now) > tx.now:
        tx.discard()
        return None
    if body is None or not wanted:
        problem = MailProblem.KEY_CHANGED if body is None else MailProblem.NO_LONGER_NEEDED
        _enter(tx, message, MessageState.BLOCKED, problem)
        return None
    _enter(tx, message, MessageState.SENDING)
    message.attempts += 1
    message.transport = tx.foyer.mail.name
    return Outgoing(
        id=message.id,
        written_at=message.created_at,
        sender=message.sender,
        sender_name=message.sender_name,
        recipient=message.recipient,
        reply_to=message.reply_to,
        subject=message.subject,
        body=body,
    )


def _record_outcome(tx: Transaction, message_id: UUID, failure: SendFailed | None) -> None:
    message = tx.lock(Message, message_id)
    # A late answer finds the message marked unknown and its secret gone, so it cannot be tried again.
    can_retry = message.state == MessageState.SENDING and tx.now - message.created_at < GIVE_UP_AFTER
    if failure is None:
        _enter(tx, message, MessageState.ACCEPTED)
    elif isinstance(failure, OutcomeUnknown):
        _enter(tx, message, MessageState.UNKNOWN, failure.problem)
    elif isinstance(failure, TryLater) and can_retry:
        _enter(tx, message, MessageState.READY, failure.problem)
        schedule(tx, message, tx.now + min(FIRST_RETRY * 2 ** min(message.attempts - 1, 10), LONGEST_RETRY))
    else:
        _enter(tx, message, MessageState.REJECTED, failure.problem)


def mark_abandoned_sends(tx: Transaction) -> None:
    """A worker that died while sending may or may not have got the message out."""
    overdue = Message.state == MessageState.SENDING, Message.state_changed_at < tx.now - SEND_LEASE
    for message in tx.lock_where(Message, *overdue):
        _enter(tx, message, MessageState.UNKNOWN, MailProblem.WORKER_DIED)


def forget_sign_in_mail(tx: Transaction) -> None:
    """Anyone can cause sign-in mail to any address, so it is not kept."""
    old = Message.workspace_id.is_(None), Message.created_at < tx.now - SIGN_IN_MAIL_KEPT
    tx.connection.execute(sa.delete(Message).where(*old))
