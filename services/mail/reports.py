"""Resend's webhook: check the signature, keep the report, and only then let it move its message."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, TypeVar
from uuid import UUID, uuid4

from pydantic import AfterValidator, AwareDatetime, Field, TypeAdapter
from sqlalchemy.dialects.postgresql import insert
from standardwebhooks import Webhook, WebhookVerificationError

from models.events import EventKind
from models.mail import MailReport, Message, ProviderId, ReportState
from services import lookups
from services.actors import SYSTEM
from services.errors import Invalid
from services.events import record
from services.mail.outbox import tag_of
from services.mail.states import replay_reports
from services.people.emails import Email, fold_case
from services.runtime import Foyer
from services.transaction import Transaction, run

T = TypeVar("T")

LONGEST_EVENT_ID = 200

_kind = TypeAdapter[str](Annotated[str, Field(pattern=r"^email\.[a-z_]{1,40}$")])
_provider_id = TypeAdapter[str](ProviderId)
_one_recipient = TypeAdapter[tuple[str]](tuple[Email])
_instant = TypeAdapter[datetime](Annotated[AwareDatetime, AfterValidator(lambda at: at.astimezone(UTC))])
_id = TypeAdapter(UUID)
_text = TypeAdapter(str)


def _part(event: Any, shape: TypeAdapter[T], *path: str) -> T | None:
    """None if it is absent or malformed: such a report is kept on hold, not refused and sent again for days."""
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        for name in path:
            event = event[name]
        return shape.validate_python(event)
    return None


def _verified(secret: str, body: bytes, headers: dict[str, str]) -> Any:
    standard = {f"webhook-{name}": headers.get(f"svix-{name}", "") for name in ("id", "timestamp", "signature")}
    try:
        if len(standard["webhook-id"]) <= LONGEST_EVENT_ID:
            return Webhook(secret).verify(body, standard)
    except WebhookVerificationError:
        pass
    except (ValueError, RecursionError):
        raise Invalid("The body is signed, but it is not JSON.", code="malformed") from None
    raise Invalid("The signature is missing, wrong or more than five minutes old.", code="bad_signature")


def is_about(message: Message, recipients: list[str], tags: dict[str, str]) -> bool:
    """Letter case is ignored, because a provider may report an address in lower case."""
    to_them = [fold_case(address) for address in recipients] == [fold_case(message.recipient or "")]
    return to_them and tags.get(tag_of(message)) == str(message.id)


def _keep(tx: Transaction, report: dict[str, Any], message_id: UUID | None, tags: dict[str, str]) -> None:
    message = tx.get(Message, message_id) if message_id else None
    fits = (
        message is not None
        and all(report.values())
        and is_about(message, [report["recipient"]], tags)
        and message.provider_id in (None, report["provider_id"])
    )
    values = {"id": uuid4(), "workspace_id": tx.scope, "created_at": tx.now, "message_id": message_id, **report}
    add = insert(MailReport).values(**values, state=ReportState.PENDING if fits else ReportState.HOLD)
    is_new = tx.connection.scalar(add.on_conflict_do_nothing().returning(MailReport.id))
    if is_new and message and tx.scope and not fits:
        record(tx, SYSTEM, EventKind.MAIL_HELD, message, report_id=is_new)


def receive_report(foyer: Foyer, secret: str, body: bytes, headers: dict[str, str]) -> None:
    """`headers` has lower-case names."""
    event = _verified(secret, body, headers)
    kind = (_part(event, _kind, "type") or "").removeprefix("email.") or None
    if kind == "bounced" and (_part(event, _text, "data", "bounce", "type") or "permanent").lower() != "permanent":
        kind = "soft_bounced"
    named = {name: _part(event, _id, "data", "tags", name) for name in ("booking_notice", "message")}
    tag, provider_id = named["booking_notice"] or named["message"], _part(event, _provider_id, "data", "email_id")
    report = {
        "event_id": headers["svix-id"],
        "kind": kind,
        "provider_id": provider_id,
        "recipient": (_part(event, _one_recipient, "data", "to") or [None])[0],
        "tag": tag,
        "occurred_at": _part(event, _instant, "created_at"),
    }
    workspace_id, message_id = lookups.message_reported(foyer, tag, provider_id)
    run(foyer, workspace_id, _keep, report, message_id, {name: str(value) for name, value in named.items()})
    # A repeat gets here too, which finishes the work of a process that died after the commit above.
    if message_id:
        run(foyer, workspace_id, lambda tx: replay_reports(tx, tx.lock(Message, message_id)))
