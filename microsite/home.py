"""The front page: for someone signed in, all that is theirs, in every workspace."""

from collections.abc import Sequence
from typing import NamedTuple

from flask.typing import ResponseReturnValue

from config.web.access import Routes, anyone
from config.web.context import foyer
from config.web.cookies import find_viewer
from microsite.booking.own import upcoming
from microsite.rendering import render
from models.booking import Booking
from models.waitlist import Entry
from models.workspaces import Workspace
from services import accounts, booking, lookups, waitlist
from services.transaction import Transaction, run

routes = Routes("home", __name__)


class Section(NamedTuple):
    workspace: Workspace
    entries: Sequence[Entry]
    # None where they are no customer.
    bookings: list[Booking] | None


@routes.get("/")
@anyone
def home() -> ResponseReturnValue:
    viewer = find_viewer()
    if viewer is None:
        return render("welcome.html")
    addresses = [address.email_key for address in run(foyer(), None, accounts.list_addresses, viewer.account_id)]
    booking.bind_pending_customers(foyer(), viewer.actor)
    waits_at = lookups.workspaces_with_entries(foyer(), addresses)
    books_at = lookups.workspaces_of_customer(foyer(), viewer.account_id)

    def section(tx: Transaction) -> Section:
        entries = waitlist.own_entries(tx, viewer.actor) if tx.workspace_id in waits_at else []
        return Section(tx.workspace, entries, upcoming(tx, viewer.actor) if tx.workspace_id in books_at else None)

    sections = [run(foyer(), workspace_id, section) for workspace_id in {*waits_at, *books_at}]
    sections.sort(key=lambda section: section.workspace.name)
    return render("home.html", sections=sections, is_staff=bool(lookups.memberships(foyer(), viewer.account_id)))
