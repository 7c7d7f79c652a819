"""Webhooks, and the log of what was sent to them."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from flask import url_for
from markupsafe import Markup
from sqlalchemy.orm import joinedload

from backoffice.desk import reading
from backoffice.grid.cells import badge, cell, link_to, long_text
from backoffice.grid.filters import Filter, by_case, by_date, titles_of
from backoffice.grid.operations import Operation, active_switch, at_revision
from backoffice.grid.view import WorkspaceView, view_named
from config.web.access import staff
from config.web.forms import Checkbox, Checkboxes, Form, RevisionForm, limited
from models.events import Event, EventKind
from models.limits import Title, WebAddress
from models.webhooks import DeliveryProblem, DeliveryState, Webhook, WebhookDelivery
from services import webhooks
from services.bulk import Outcome
from services.guard import OWNERS
from services.paging import page_of

LATEST_SHOWN = 10
_PROBLEMS = {
    DeliveryProblem.UNREACHABLE: "The host could not be found or reached",
    DeliveryProblem.NO_ANSWER: "No proper answer within 15 seconds",
    DeliveryProblem.INSECURE: "Its certificate is not trusted",
    DeliveryProblem.NOT_ALLOWED: "Not sent: the name leads to a private address, or to a public one without https",
    DeliveryProblem.SECRET_LOST: "Not sent: Foyer's secret key has changed, so this webhook needs a new secret",
    DeliveryProblem.NO_BODY: "Not sent: Foyer could not write its body. The server's log says where that failed",
}
_HAS_PROBLEM = WebhookDelivery.problem.is_not(None)


class WebhookForm(Form):
    name = limited("Name", Title, description="For yourselves, such as “Our CRM”.")
    url = limited(
        "Address",
        WebAddress,
        description="Where each event is posted, such as https://example.com/hooks/foyer",
        render_kw={"inputmode": "url", "autocapitalize": "none", "autocomplete": "off", "spellcheck": "false"},
    )
    names_person = Checkbox(
        "Include the person's name and email address", description="Otherwise the receiver gets only their id."
    )
    kinds = Checkboxes("Events", choices=list(webhooks.OFFERED.items()), coerce=EventKind)


class EditWebhookForm(WebhookForm, RevisionForm):
    pass


class RotateForm(Form):
    keep_old = Checkbox(
        "Sign with the old secret too for 24 hours", description="Untick it if the old one has leaked.", default=True
    )


def _show_secret(outcomes: Sequence[Outcome], back: str) -> str:
    made: webhooks.WithSecret = outcomes[0].result
    return view_named("webhooks").show_once(
        "Signing secret",
        "secret",
        made.secret,
        "The receiver checks each delivery's signature with it, using any Standard Webhooks library.",
        url_for("webhooks.details_view", record_id=made.id),
    )


def type_of(delivery: WebhookDelivery) -> str:
    return webhooks.TYPES[delivery.event.kind]


def answer_of(delivery: WebhookDelivery) -> str | None:
    if delivery.http_status and 300 <= delivery.http_status < 400:
        return f"HTTP {delivery.http_status}: redirects are not followed"
    return f"HTTP {delivery.http_status}" if delivery.http_status else delivery.problem and _PROBLEMS[delivery.problem]


def state_badge(delivery: WebhookDelivery) -> Markup:
    if delivery.state != DeliveryState.WAITING:
        return badge("Delivered", "good") if delivery.state == DeliveryState.DELIVERED else badge("Failed", "problem")
    if not delivery.webhook.active:
        return badge("Paused")
    return badge("Retrying", "warn") if delivery.problem else badge("Queued", "info")


def _failing() -> set[UUID]:
    """The webhooks that have a delivery whose last attempt failed."""
    unsettled = WebhookDelivery.state.in_([DeliveryState.WAITING, DeliveryState.FAILED])
    has_one = sa.exists().where(WebhookDelivery.webhook_id == Webhook.id, unsettled, _HAS_PROBLEM)
    query = reading().select(Webhook).where(has_one).with_only_columns(Webhook.id)
    return reading().once(_failing, lambda: set(reading().connection.scalars(query)))


def _health(webhook: Webhook) -> Markup:
    if not webhook.active:
        return badge("Paused")
    return badge("Has failures", "warn") if webhook.id in _failing() else badge("On", "good")


class WebhookView(WorkspaceView):
    model = Webhook
    title = "Webhooks"
    intro = "Foyer posts the events that you choose to another program, such as a CRM or a chat."
    empty = "Add the address of a program that should hear what happens here."
    access = staff(OWNERS)
    details_template = "webhook.html"

    column_list = ("name", "url", "health", "created_at")
    column_details_list = ("health", "url", "names_person", "kinds", "created_at")
    column_labels = {
        "url": "Address",
        "health": "State",
        "names_person": "Names the person",
        "kinds": "Events",
        "created_at": "Created",
    }
    column_formatters = {
        "health": cell(_health),
        "kinds": cell(lambda webhook: long_text(", ".join(webhooks.TYPES[kind] for kind in webhook.kinds))),
    }
    operations = (
        Operation(
            "New webhook",
            webhooks.create_webhook,
            "It gets the events that happen from now on.",
            "The webhook is created.",
            form=WebhookForm,
            standalone=True,
            submit="Create webhook",
            shows=_show_secret,
        ),
        Operation(
            "Send a test",
            webhooks.send_test,
            "Foyer posts an event of the type webhook.test, which is about nobody.",
            "The test is queued. Its result shows on the webhook's page in a few seconds.",
            when=lambda webhook: webhook.active,
        ),
        active_switch(webhooks.set_active, "Resume", "What has waited is sent now.", active=True),
        Operation(
            "Replay failures",
            webhooks.replay_failed,
            "Every delivery whose last attempt failed is sent again, under the same id.",
            "They are queued.",
            when=lambda webhook: webhook.id in _failing(),
            in_grid=False,
        ),
        Operation(
            "Edit",
            webhooks.update_webhook,
            "Deliveries that are still waiting go to the new address.",
            "The webhook is saved.",
            form=EditWebhookForm,
            initial=at_revision("name", "url", "names_person", "kinds"),
            submit="Save",
            in_grid=False,
        ),
        active_switch(
            webhooks.set_active,
            "Pause",
            "Nothing is sent until you resume it. Events wait for up to 30 days.",
            active=False,
        ),
        Operation(
            "New secret",
            webhooks.rotate_secret,
            "Deliveries are signed with a new secret from now on.",
            "The secret is changed.",
            form=RotateForm,
            shows=_show_secret,
            in_grid=False,
        ),
        Operation(
            "Delete",
            webhooks.delete_webhook,
            "Its log and whatever is still waiting go with it. This cannot be undone.",
            "The webhook is deleted.",
            danger=True,
            in_grid=False,
            goes_to=lambda _: url_for("webhooks.index_view"),
        ),
    )

    def page_context(self, row: Webhook) -> dict[str, Any]:
        theirs = reading().select(WebhookDelivery).filter_by(webhook_id=row.id).options(*DeliveryView.loads)
        latest = page_of(reading(), theirs, WebhookDelivery.created_at, limit=LATEST_SHOWN, newest_first=True)
        return {"deliveries": latest.items, "type_of": type_of, "answer_of": answer_of, "state_badge": state_badge}


def _body(delivery: WebhookDelivery) -> Markup:
    payload = webhooks.payload_of(reading(), delivery.webhook, delivery.event)
    return Markup('<code class="text">{}</code>').format(json.dumps(payload, indent=2, ensure_ascii=False))


class DeliveryView(WorkspaceView):
    model = WebhookDelivery
    title = "Deliveries"
    intro = "What was posted to each webhook in the last 30 days. A failure is tried again for about three days."
    empty = "Once an owner has added a webhook, each event that goes to it is listed here."
    search_hint = "A person's address"

    column_list = ("type", "about", "to", "state", "answer", "created_at")
    column_details_list = (*column_list[1:], "attempts", "attempted_at", "due_at", "webhook_header", "body")
    column_labels = {
        "type": "Event",
        "to": "Webhook",
        "created_at": "Happened",
        "attempted_at": "Last attempt",
        "due_at": "Next attempt",
        "webhook_header": "Its webhook-id",
        "body": "Body, as of now",
    }
    column_searchable_list = ("event.person.email",)
    column_formatters = {
        "type": cell(type_of),
        "about": cell(lambda delivery: delivery.event.person and link_to(delivery.event.person)),
        "to": cell(lambda delivery: str(delivery.webhook)),
        "state": cell(state_badge),
        "answer": cell(answer_of),
        "webhook_header": cell(lambda delivery: str(delivery.id)),
        "body": cell(_body),
    }
    filters = (
        by_case(
            "state",
            "State",
            waiting=WebhookDelivery.state == DeliveryState.WAITING,
            retrying=(WebhookDelivery.state == DeliveryState.WAITING) & _HAS_PROBLEM,
            delivered=WebhookDelivery.state == DeliveryState.DELIVERED,
            failed=WebhookDelivery.state == DeliveryState.FAILED,
        ),
        Filter(
            "webhook",
            "Webhook",
            lambda value: WebhookDelivery.webhook_id == UUID(value),
            lambda: titles_of(Webhook, "name"),
        ),
        *by_date(WebhookDelivery.created_at),
    )
    loads = (joinedload(WebhookDelivery.webhook), joinedload(WebhookDelivery.event).joinedload(Event.person))
    operations = (
        Operation(
            "Replay",
            webhooks.replay_delivery,
            "It is sent again under the same id, so a receiver that has it already may ignore it.",
            "Queued.",
            bulk=True,
        ),
    )

    def describe(self, row: WebhookDelivery) -> str:
        return f"{type_of(row)} to {row.webhook}"
