"""How a message's state moves, on our own word and on a provider's. The caller holds the message."""

import logging

from models.events import EventKind
from models.mail import MailProblem, MailReport, Message, MessageState, ReportState
from services.actors import SYSTEM
from services.events import record
from services.mail.stopped import stop_if_due
from services.transaction import Transaction

log = logging.getLogger(__name__)

# Resend's names, which its webhooks and its API share. "soft_bounced" is ours, for a bounce that is not permanent.
MEANINGS: dict[str | None, tuple[MessageState, MailProblem | None]] = {
    "delivery_delayed": (MessageState.DELAYED, None),
    "delivered": (MessageState.DELIVERED, None),
    "opened": (MessageState.DELIVERED, None),
    "clicked": (MessageState.DELIVERED, None),
    "complained": (MessageState.DELIVERED, MailProblem.COMPLAINT),
    "bounced": (MessageState.BOUNCED, MailProblem.NO_SUCH_MAILBOX),
    "soft_bounced": (MessageState.BOUNCED, MailProblem.SOFT_BOUNCE),
    "failed": (MessageState.REJECTED, MailProblem.REFUSED),
    "canceled": (MessageState.REJECTED, MailProblem.REFUSED),
    "suppressed": (MessageState.REJECTED, MailProblem.PROVIDER_SUPPRESSED),
}
FINAL = (MessageState.DELIVERED, MessageState.BOUNCED, MessageState.REJECTED)


def enter(tx: Transaction, message: Message, state: MessageState, problem: MailProblem | None = None) -> None:
    message.state, message.problem, message.state_changed_at = state, problem, tx.now
    message.next_attempt_at = None
    if problem and problem != MailProblem.NO_LONGER_NEEDED:
        # The only trace of a sign-in mail, which shows in no grid.
        log.warning("The %s mail %s is %s: %s.", message.kind, message.id, state, problem)
    if state not in (MessageState.READY, MessageState.SENDING):
        message.sealed_body = None
    stop_if_due(tx, message, problem)


def hold(tx: Transaction, message: Message) -> None:
    """The evidence contradicts the state. Neither wins until an owner reconciles them."""
    if message.problem != MailProblem.REPORTS_DISAGREE and tx.scope:
        message.problem = MailProblem.REPORTS_DISAGREE
        record(tx, SYSTEM, EventKind.MAIL_HELD, message)


def pending_reports(tx: Transaction, message: Message) -> list[MailReport]:
    """Locked after their message, and in the order in which they happened."""
    reports = tx.lock_where(MailReport, MailReport.message_id == message.id, MailReport.state == ReportState.PENDING)
    return sorted(reports, key=lambda report: report.occurred_at or report.created_at)


def _apply(tx: Transaction, message: Message, report: MailReport) -> ReportState:
    if report.provider_id != message.provider_id:
        return ReportState.HOLD
    state, problem = MEANINGS.get(report.kind, (None, None))
    if state is None:
        return ReportState.PROCESSED
    if message.state not in FINAL:
        enter(tx, message, state, problem)
        return ReportState.PROCESSED
    stop_if_due(tx, message, problem)
    if state in FINAL and state != message.state:
        hold(tx, message)
        return ReportState.HOLD
    if problem == MailProblem.COMPLAINT:
        message.problem = message.problem or problem
    return ReportState.PROCESSED


def replay_reports(tx: Transaction, message: Message) -> None:
    """Reports wait until the provider's id for the message is known. A stop on its address does not."""
    reports = pending_reports(tx, message)
    if reports and message.provider_id is None and message.state == MessageState.ACCEPTED:
        message.provider_id = reports[0].provider_id  # an owner found it sent, and this is its id
    for report in reports:
        if message.provider_id:
            report.state = _apply(tx, message, report)
        else:
            stop_if_due(tx, message, MEANINGS.get(report.kind, (None, None))[1])
            if message.state in (MessageState.REJECTED, MessageState.BLOCKED):
                hold(tx, message)


def accept(tx: Transaction, message: Message, provider_id: str | None) -> None:
    """It was taken. Said late, that does not undo what the provider has reported since."""
    if message.provider_id is None:
        message.provider_id = provider_id
        enter(tx, message, MessageState.ACCEPTED)
    if provider_id:
        replay_reports(tx, message)
