"""Making or moving a booking: a service, a day, a time, and one button."""

from datetime import date
from typing import Any
from uuid import UUID

import sqlalchemy as sa
import wtforms
from flask import flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import lazy_gettext

from config.web.access import Routes, anyone, signed_in
from config.web.booking import FAMILY, names_a_slot, slot_arguments, slot_token
from config.web.cookies import viewer
from config.web.forms import Checkbox, Form, RequestKeyField, RevisionForm, limited
from config.web.times import reader_zone
from microsite.booking.picker import pick
from microsite.booking.visits import act, own_booking, public_place, start_of, visit, when
from microsite.rendering import render
from models.booking import BookableService, Booking, BookingAnswer, BookingStatus, NoticeChannel, Slot
from models.people import PersonName
from services import booking
from services.booking.local_times import YEARS
from services.errors import NotFound, SignedOut
from services.transaction import Transaction

routes = Routes("booking", __name__, url_prefix="/book/<slug:slug>", family=FAMILY)
for helper in (when, start_of, public_place, slot_token):
    routes.add_app_template_global(helper)

MOVE = "/bookings/<uuid:booking_id>/move"


class TimeForm(Form):
    request_key = RequestKeyField()
    slot = wtforms.StringField(validators=[names_a_slot])

    def arguments(self) -> dict[str, Any]:
        values = super().arguments()
        slot = slot_arguments(values.pop("slot"))
        return values | slot


class BookingForm(TimeForm):
    name = limited(lazy_gettext("Your name"), PersonName, render_kw={"autocomplete": "name"})
    answer = limited("", BookingAnswer, optional=True, description=lazy_gettext("Optional"), render_kw={"rows": 3})
    mail_them = Checkbox(lazy_gettext("Mail me a confirmation and any changes"), default=True)

    def arguments(self) -> dict[str, Any]:
        values = super().arguments()
        channel = NoticeChannel.EMAIL if values.pop("mail_them") else NoticeChannel.IN_APP
        return values | {"channel": channel}


class MoveForm(TimeForm, RevisionForm):
    pass


def _wanted_day() -> date | None:
    day = request.args.get("day", type=date.fromisoformat)
    return day if day and day.year in YEARS else None


def _choices(tx: Transaction, service: BookableService, moving: Booking | None) -> sa.Select[Slot]:
    return booking.free_slots(tx, moving=moving).where(Slot.service_id == service.id)


def _is_at_limit(tx: Transaction, moving: Booking | None) -> bool:
    return bool(not moving and g.get("customer") and booking.is_at_limit(tx, g.customer))


def _offer(tx: Transaction, service: BookableService, moving: Booking | None) -> dict[str, Any]:
    day, resource_id = _wanted_day(), request.args.get("with", type=UUID)
    if moving and not request.args:
        day, resource_id = moving.starts_at.astimezone(reader_zone()).date(), moving.resource_id
    picker = pick(tx, _choices(tx, service, moving), day, resource_id)
    return {"service": service, "moving": moving, "picker": picker, "at_limit": _is_at_limit(tx, moving)}


def _summary(tx: Transaction, slot_id: UUID, moving_id: UUID | None) -> dict[str, Any]:
    """The time to confirm or, once it has gone, the times that are left."""
    slot, moving = tx.get(Slot, slot_id), own_booking(tx, moving_id) if moving_id else None
    choices = _choices(tx, slot.service, moving)
    free = tx.session.scalar(choices.where(Slot.id == slot.id)) is not None
    mine = booking.own_bookings(tx, viewer().actor).filter_by(status=BookingStatus.CONFIRMED)
    meanwhile = mine.join(Booking.slot).where(Slot.starts_at < slot.ends_at, Slot.ends_at > slot.starts_at)
    day, resources = slot.starts_at.astimezone(reader_zone()).date(), booking.all_resources(tx)
    return {
        "slot": slot,
        "service": slot.service,
        "names": {resource.id: resource.name for resource in resources} if len(resources) > 1 else {},
        "moving": moving,
        "already": tx.session.scalar(mine.filter_by(slot_id=slot.id)),
        "clash": tx.session.scalar(meanwhile.where(Booking.id != moving_id)),
        "at_limit": _is_at_limit(tx, moving),
        "remaining": None if free else pick(tx, choices, day, slot.resource_id),
        "minutes_left": (slot.starts_at - tx.now).total_seconds() / 60,
    }


def _confirm(slug: str, slot_id: UUID, moving_id: UUID | None = None) -> ResponseReturnValue:
    summary = visit(slug, lambda tx: _summary(tx, slot_id, moving_id))
    service, moving = summary["service"], summary["moving"]
    if summary["already"] and request.method == "GET":
        return redirect(url_for("own_bookings.show", slug=slug, booking_id=summary["already"].id), 303)
    initial = {"slot": slot_token(summary["slot"]), "expected_revision": moving and moving.revision}
    form = (MoveForm if moving else BookingForm).for_request(**initial)
    if isinstance(form, BookingForm):
        form.answer.label.text = service.question
        if not service.question:
            del form.answer
        if g.customer and g.customer.name:
            del form.name
    if form.submitted():
        with form.showing_refusals():
            if moving:
                change = act(booking.move_own, booking_id=moving.id, **form.arguments())
            else:
                change = act(booking.book, **form.arguments())
            flash(_("Your booking is moved.") if moving else _("You are booked."))
            return redirect(url_for("own_bookings.show", slug=slug, booking_id=change.booking_id), 303)
        summary = visit(slug, lambda tx: _summary(tx, slot_id, moving_id))
        if moving:
            form.refill("expected_revision", summary["moving"].revision)
    if summary["remaining"] is None:
        form.refill("slot", slot_token(summary["slot"]))
    return render("booking/confirm.html", form, **summary)


@routes.get("/", strict_slashes=False)
@anyone
def services(slug: str) -> ResponseReturnValue:
    try:
        offered = visit(slug, booking.active_services)
    except SignedOut:
        return render("booking/landing.html")
    except booking.NotEnrolled:
        return render("booking/landing.html")[0], 403
    return render("booking/services.html", services=offered)


@routes.get("/services/<uuid:service_id>")
@anyone
def times(slug: str, service_id: UUID) -> ResponseReturnValue:
    def read(tx: Transaction) -> dict[str, Any]:
        if not (service := tx.get(BookableService, service_id)).active:
            raise NotFound(_("This service is not being offered any more."))
        return _offer(tx, service, None)

    return render("booking/times.html", **visit(slug, read))


@routes.route("/slots/<uuid:slot_id>", methods=["GET", "POST"])
@signed_in
def confirm(slug: str, slot_id: UUID) -> ResponseReturnValue:
    return _confirm(slug, slot_id)


@routes.get(MOVE)
@signed_in
def move(slug: str, booking_id: UUID) -> ResponseReturnValue:
    def read(tx: Transaction) -> dict[str, Any] | None:
        moving = own_booking(tx, booking_id)
        return _offer(tx, moving.service, moving) if booking.can_change(tx, moving) else None

    if offer := visit(slug, read):
        return render("booking/times.html", **offer)
    return redirect(url_for("own_bookings.show", slug=slug, booking_id=booking_id), 303)


@routes.route(f"{MOVE}/<uuid:slot_id>", methods=["GET", "POST"])
@signed_in
def confirm_move(slug: str, booking_id: UUID, slot_id: UUID) -> ResponseReturnValue:
    return _confirm(slug, slot_id, booking_id)
