"""An operation's page: it says what will happen, takes the form, calls the service and reports."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from backoffice.desk import stop_reading
from backoffice.grid.operations import Operation
from backoffice.grid.stale_edits import catch_up, fingerprints
from config.web.forms import Form
from config.web.mount import local_path
from services.bulk import Outcome, PerRow
from services.errors import Invalid, Stale

MOST_TICKED = 200
# The report travels in a cookie.
NAMES_SHOWN = 4
NAME_LENGTH = 60


def confirm_and_run(
    operation: Operation, *, find: Callable[[Sequence[UUID]], list[Any]], render: Callable[..., str]
) -> ResponseReturnValue:
    came_from = local_path(request.args.get("back"), "")
    back = request.script_root + came_from if came_from else url_for(".index_view")
    ids = _ticked_ids(operation)
    if not ids and not operation.standalone:
        flash("Tick at least one row first.", "warn")
        return redirect(back, 303)

    rows = find(ids)
    if len(rows) > 1 and not any(map(operation.when, rows)) and request.method == "GET":
        flash(f"“{operation.label}” does not apply to any of the ticked rows.", "warn")
        return redirect(back, 303)
    initial = operation.initial(rows[0]) if rows else {}
    form = operation.form.for_request(**initial)
    form.fit(rows)
    seen, saved, stale_since = request.form.get("seen") or fingerprints(initial), {}, None
    preview, previewed = None, None
    if form.submitted():
        names, subjects = {row.id: str(row) for row in rows}, ids if operation.takes_id else []
        stop_reading()
        with form.showing_refusals():
            try:
                arguments = _arguments(form, ids)
                if operation.previews and request.form.get("previewed") != (previewed := fingerprints(arguments)):
                    preview = operation.previews(operation.rehearse(subjects, arguments))
                else:
                    return _finish(operation, operation.run(subjects, arguments), names, back)
            except Stale:
                latest, stale_since = operation.initial(find(ids)[0]), form["expected_revision"].data
                seen, saved = fingerprints(latest), catch_up(form, seen, latest)
                raise
        rows = find(ids)
    context: dict[str, Any] = {"rows": rows, "back": back, "seen": seen, "saved": saved, "stale_since": stale_since}
    context |= {"warnings": operation.warns(rows), "preview": preview, "previewed": previewed}
    return render("grid/confirm.html", operation=operation, form=form, **context), form.http_status


def _finish(
    operation: Operation, outcomes: Sequence[Outcome], names: Mapping[UUID, str], back: str
) -> ResponseReturnValue:
    _report(operation, outcomes, names)
    onward = operation.goes_to(outcomes[0].result) if len(outcomes) == 1 else None
    return operation.shows(outcomes, back) or redirect(onward or back, 303)


def _ticked_ids(operation: Operation) -> list[UUID]:
    try:
        ids = [] if operation.standalone else list(dict.fromkeys(map(UUID, request.args.getlist("id"))))
    except ValueError:
        raise Invalid("This link names a row in a way that is not an id. Start again from the list.") from None
    most = MOST_TICKED if operation.bulk else 1
    if len(ids) > most:
        raise Invalid(f"“{operation.label}” works on at most {most} at a time.")
    return ids


def _arguments(form: Form, ids: Sequence[UUID]) -> dict[str, Any]:
    """Each ticked row is changed only if it is still as the confirmation page saw it."""
    if len(ids) < 2 or "expected_revision" not in form:
        return form.arguments()
    revisions = request.form.getlist("revision", type=int)
    if len(revisions) != len(ids):
        raise Invalid("This form is damaged. Check it, then send it again.")
    return form.arguments() | {"expected_revision": PerRow(zip(ids, revisions, strict=True))}


def _report(operation: Operation, outcomes: Sequence[Outcome], names: Mapping[UUID, str]) -> None:
    skipped = defaultdict(list)
    for outcome in outcomes:
        if outcome.refusal:
            skipped[outcome.refusal.message].append(names[outcome.record_id][:NAME_LENGTH])
    if succeeded := sum(not outcome.refusal for outcome in outcomes):
        tally = f" ({succeeded} of {len(outcomes)} rows)" if len(outcomes) > 1 else ""
        flash(operation.done + tally, "good")
    lines = []
    for message, rows in skipped.items():
        more = f" and {len(rows) - NAMES_SHOWN} more" if len(rows) > NAMES_SHOWN else ""
        lines.append(f"Skipped {', '.join(rows[:NAMES_SHOWN])}{more}: {message}")
    if lines:
        flash("\n".join(lines), "warn text")
