"""A customer's own bookings: the list, each one's page and history, cancelling, and its calendar file."""

from typing import Any
from uuid import UUID

from flask import Response, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy.orm import joinedload

from config.web.access import Routes, signed_in
from config.web.booking import FAMILY, notice_of
from config.web.cookies import viewer
from config.web.forms import RequestKeyField, RevisionForm
from microsite.booking.visits import act, own_booking, visit
from microsite.rendering import render
from models.booking import Booking, BookingStatus
from services import booking
from services.actors import Actor
from services.mail.transport import CALENDAR_FILE
from services.paging import page_of
from services.transaction import Transaction

routes = Routes("own_bookings", __name__, url_prefix="/book/<slug:slug>/bookings", family=FAMILY)


class CancelForm(RevisionForm):
    request_key = RequestKeyField()


def _is_upcoming(tx: Transaction) -> Any:
    return (Booking.status == BookingStatus.CONFIRMED) & (Booking.free_at > tx.now)


def upcoming(tx: Transaction, actor: Actor) -> list[Booking]:
    query = booking.own_bookings(tx, actor).where(_is_upcoming(tx)).options(joinedload(Booking.slot))
    return list(tx.session.scalars(query.order_by(Booking.starts_at)))


def _read(slug: str, booking_id: UUID) -> dict[str, Any]:
    def read(tx: Transaction) -> dict[str, Any]:
        found = own_booking(tx, booking_id)
        place = found.service.place if found.status == BookingStatus.CONFIRMED else None
        return {
            "booking": found,
            "place": place,
            "resource": found.resource if len(booking.all_resources(tx)) > 1 else None,
            "changeable": booking.can_change(tx, found),
            "passed": found.starts_at <= tx.now,
        }

    return visit(slug, read)


@routes.get("")
@signed_in
def index(slug: str) -> ResponseReturnValue:
    def read(tx: Transaction) -> dict[str, Any]:
        others = booking.own_bookings(tx, viewer().actor).where(~_is_upcoming(tx)).options(joinedload(Booking.slot))
        page = page_of(tx, others, Booking.starts_at, cursor=request.args.get("cursor"), newest_first=True)
        return {"upcoming": upcoming(tx, viewer().actor), "page": page}

    return render("booking/list.html", **visit(slug, read))


@routes.get("/<uuid:booking_id>")
@signed_in
def show(slug: str, booking_id: UUID) -> ResponseReturnValue:
    return render("booking/booking.html", notice_of=notice_of, **_read(slug, booking_id))


@routes.route("/<uuid:booking_id>/cancel", methods=["GET", "POST"])
@signed_in
def cancel(slug: str, booking_id: UUID) -> ResponseReturnValue:
    context, its_page = _read(slug, booking_id), url_for(".show", slug=slug, booking_id=booking_id)
    form = CancelForm.for_request(expected_revision=context["booking"].revision)
    if form.submitted():
        with form.showing_refusals():
            act(booking.cancel_own, booking_id=booking_id, **form.arguments())
            flash(_("Your booking is cancelled."))
            return redirect(its_page, 303)
        context = _read(slug, booking_id)
        form.refill("expected_revision", context["booking"].revision)
    elif not context["changeable"]:
        return redirect(its_page, 303)
    return render("booking/cancel.html", form, **context)


@routes.get(f"/<uuid:booking_id>/{CALENDAR_FILE}")
@signed_in
def calendar_file(slug: str, booking_id: UUID) -> Response:
    def read(tx: Transaction) -> str:
        found = own_booking(tx, booking_id)
        link = booking.booking_link(tx, f"bookings/{found.id}")
        return booking.invitation(tx, found.changes[-1], found.service.place, link)

    disposition = {"Content-Disposition": f"attachment; filename={CALENDAR_FILE}"}
    return Response(visit(slug, read), mimetype="text/calendar", headers=disposition)
