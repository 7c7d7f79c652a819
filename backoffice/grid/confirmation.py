"""An operation's page: it says what will happen, takes the form, calls the service and reports."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from flask import flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from backoffice.desk import stop_reading
from backoffice.grid.operations import Operation
from config.web.forms import Form
from config.web.mount import local_path
from services.bulk import Outcome
from services.errors import Invalid, NotFound, Stale

MOST_TICKED = 200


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
    form = operation.form.for_request(**(operation.initial(rows[0]) if rows else {}))
    saved: dict[str, Any] = {}
    if form.submitted():
        subject_ids = _subject_ids(operation, rows)
        stop_reading()
        with form.showing_refusals():
            try:
                outcomes = operation.run(subject_ids, form.arguments())
            except Stale:
                saved = _catch_up(form, operation, find(ids)[0])
                raise
            _report(operation, outcomes)
            onward = operation.goes_to(outcomes[0].result) or back
            return operation.shows(outcomes, back) or redirect(onward, 303)
        rows = find(ids)
    warnings = sorted(set(filter(None, map(operation.warns, rows))))
    page = render(
        "grid/confirm.html",
        operation=operation,
        warnings=warnings,
        form=form,
        rows=rows,
        back=back,
        saved=saved,
    )
    return page, form.status


def _ticked_ids(operation: Operation) -> list[UUID]:
    try:
        ids = [] if operation.standalone else list(dict.fromkeys(map(UUID, request.args.getlist("id"))))
    except ValueError:
        raise Invalid("This link names a row in a way that is not an id. Start again from the list.") from None
    most = MOST_TICKED if operation.bulk else 1
    if len(ids) > most:
        raise Invalid(f"“{operation.label}” works on at most {most} at a time.")
    return ids


def _subject_ids(operation: Operation, rows: Sequence[Any]) -> list[UUID]:
    subjects = [operation.subject(row) for row in rows] if operation.subject else []
    if None in subjects:
        raise NotFound
    return [subject.id for subject in subjects]


def _catch_up(form: Form, operation: Operation, row: Any) -> dict[str, Any]:
    """After a stale edit: what the other person saved, and a form that may now overwrite it."""
    latest = operation.initial(row)
    form["expected_revision"].data, form["expected_revision"].raw_data = latest["expected_revision"], None
    return {name: value for name, value in latest.items() if name in form and form[name].data != value}


def _report(operation: Operation, outcomes: Sequence[Outcome]) -> None:
    refusals = Counter(outcome.refusal.message for outcome in outcomes if outcome.refusal)
    succeeded = len(outcomes) - refusals.total()
    if succeeded:
        flash(
            operation.done if len(outcomes) == 1 else f"{operation.done} ({succeeded} of {len(outcomes)} rows)",
            "good",
        )
    for message, count in refusals.items():
        flash(f"{count} skipped: {message}", "warn")
