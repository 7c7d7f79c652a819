"""The workspace's outgoing mail, each with its true state."""

from markupsafe import Markup

from backoffice.grid.cells import badge, cell, code_badge, label_of
from backoffice.grid.filters import by_code, by_date
from backoffice.grid.operations import Operation
from backoffice.grid.view import WorkspaceView
from models.mail import MailProblem, Message, MessageKind, MessageState
from services import mail

PROBLEMS = {
    MailProblem.UNREACHABLE: "The mail server could not be reached.",
    MailProblem.INSECURE: "No trusted, encrypted connection to the mail server could be made.",
    MailProblem.LOGIN_REFUSED: "The mail server refused our user name or password.",
    MailProblem.DEFERRED: "The mail server asked us to try later.",
    MailProblem.REFUSED: "The mail server refused this message or its address.",
    MailProblem.ANSWER_LOST: "The connection broke while sending. It may have arrived, so it is not sent again.",
    MailProblem.WORKER_DIED: "The worker stopped while sending. It may have arrived, so it is not sent again.",
    MailProblem.NO_LONGER_NEEDED: "What it was about had been revoked or had expired before it could be sent.",
    MailProblem.KEY_CHANGED: "The secret key changed while this message was waiting.",
}


def state_badge(message: Message) -> Markup:
    if message.state == MessageState.ACCEPTED and message.transport == "folder":
        return badge("Saved to folder", "warn")
    if message.state == MessageState.READY and message.attempts:
        return badge("Delayed, will retry", "warn")
    return code_badge(message.state)


class MessageView(WorkspaceView):
    model = Message
    title = "Messages"
    intro = "“Sent” means that the mail server took the message, not that it was delivered or read."
    empty = "Invitations and other mail that Foyer sends for you appear here."
    search_hint = "Search by address or subject"

    column_list = ("subject", "recipient", "state", "problem", "created_at")
    column_details_list = (
        *("recipient", "state", "problem", "kind", "sender", "reply_to"),
        *("created_at", "attempts", "next_attempt_at", "body"),
    )
    column_labels = {
        "recipient": "To",
        "sender": "From",
        "reply_to": "Replies go to",
        "created_at": "Written",
        "next_attempt_at": "Next attempt",
        "body": "Text",
    }
    column_searchable_list = ("recipient", "subject")
    column_formatters = {
        "state": cell(state_badge),
        "kind": cell(lambda message: label_of(message.kind)),
        "problem": cell(lambda message: PROBLEMS.get(message.problem)),
        "sender": cell(lambda message: f"{message.sender_name} <{message.sender}>"),
    }
    filters = (
        by_code(Message.state, "State", MessageState),
        by_code(Message.kind, "Kind", [kind for kind in MessageKind if kind != MessageKind.SIGN_IN]),
        *by_date(Message.created_at),
    )
    operations = (
        Operation(
            "Try now",
            mail.retry_message,
            "Foyer tries to send this message now, without waiting for the next attempt.",
            "The message is being tried again.",
            when=lambda message: message.state == MessageState.READY and message.attempts,
        ),
    )
