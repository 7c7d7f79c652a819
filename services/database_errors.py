"""The one place where the driver's errors are retried, or turned into refusals."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from procrastinate.exceptions import ConnectorException
from sqlalchemy import exc

from services.errors import Conflict, Refusal, Unavailable

T = TypeVar("T")
log = logging.getLogger(__name__)

ATTEMPTS = 3
# A unique or an exclusion constraint.
CLASHES = ("23505", "23P01")
DATABASE_ERRORS = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, ConnectorException)

# What only the constraint can decide: slugs span workspaces, and an address may be arriving this moment.
_TAKEN = {
    "uq_people_workspace_id_email_key": ("email", "Another person already has this address."),
    "uq_workspaces_slug": ("slug", "Another workspace already uses this short name."),
    "uq_programs_slug": ("slug", "Another program already uses this link name."),
}


def retrying(attempt: Callable[[], T], *, when: Callable[[exc.DBAPIError], bool]) -> T:
    for _ in range(ATTEMPTS - 1):
        try:
            return attempt()
        except exc.DBAPIError as error:
            if not when(error):
                raise
    return attempt()


def unavailable(error: Exception) -> Refusal:
    log.warning("The database did not answer (%s).", type(getattr(error, "orig", error)).__name__)
    return Unavailable()


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError as error:
        if getattr(error.orig, "sqlstate", None) not in CLASHES:
            raise
        if taken := _TAKEN.get(error.orig.diag.constraint_name):  # type: ignore[union-attr]
            field, message = taken
            raise Conflict(message, code="taken", fields={field: message}) from None
        raise Conflict("Someone else did this at the same moment. Reload, then try again.") from None
    except DATABASE_ERRORS as error:
        raise unavailable(error) from error
