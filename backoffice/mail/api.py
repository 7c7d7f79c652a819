"""Messages as JSON: their true state, and the three ways to recover one."""

from uuid import UUID

from pydantic import Field

from backoffice.desk import apart, perform, reading
from config.web.access import Routes, staff
from config.web.api import Body, Json, show
from config.web.booking import FAMILY
from models.limits import Revision
from models.mail import Message, ProviderId
from services.guard import DESK, OWNERS
from services.mail import recovery
from services.receipts import KeyText

routes = Routes("mail_api", __name__, url_prefix="/api/admin/notifications/<uuid:message_id>", family=FAMILY)


class Evidence(Body):
    provider_email_id: ProviderId | None = None
    finding: recovery.Finding | None = None


class Reissue(Body):
    request_key: KeyText
    expected_revision: Revision = Field(alias="priorNoticeRevision")


def present_message(message: Message) -> Json:
    return show(
        message,
        *(
            "id",
            "kind",
            "state",
            "problem",
            "recipient",
            "predecessor_id",
            "attempts",
            "created_at",
            "state_changed_at",
        ),
        notice_revision=message.revision,
        provider_email_id=message.provider_id,
        request_sha256=message.payload_sha256,
    )


@routes.get("")
@staff(DESK)
def get_message(message_id: UUID) -> Json:
    return present_message(reading().get(Message, message_id))


@routes.post("/dispatch")
@staff(DESK)
def dispatch(message_id: UUID) -> Json:
    apart(recovery.dispatch, message_id=message_id, **Body.arguments())
    return get_message(message_id)


@routes.post("/reconcile")
@staff(OWNERS)
def reconcile(message_id: UUID) -> Json:
    apart(recovery.reconcile, message_id=message_id, **Evidence.arguments())
    return get_message(message_id)


@routes.post("/reissue")
@staff(DESK)
def reissue(message_id: UUID) -> tuple[Json, int]:
    return present_message(perform(recovery.reissue, message_id=message_id, **Reissue.arguments())), 201
