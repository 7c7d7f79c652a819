"""The front page: for someone signed in, all that is theirs, in every workspace."""

from collections.abc import Sequence
from typing import NamedTuple

from flask.typing import ResponseReturnValue

from config.web.access import Routes, anyone
from config.web.context import foyer
from config.web.cookies import find_viewer
from microsite.booking.own import upcoming
from microsite.portal.pages import own_projects
from microsite.rendering import render
from models.booking import Booking
from models.portal import Project
from models.waitlist import Entry
from models.workspaces import Workspace
from services import accounts, lookups, waitlist
from services.places import bind_places
from services.transaction import Transaction, run

routes = Routes("home", __name__)


class Section(NamedTuple):
    workspace: Workspace
    entries: Sequence[Entry]
    # None where they are no client, or no customer.
    projects: Sequence[tuple[Project, int]] | None
    bookings: list[Booking] | None


@routes.get("/")
@anyone
def home() -> ResponseReturnValue:
    viewer = find_viewer()
    if viewer is None:
        return render("welcome.html")
    addresses = [address.email_key for address in run(foyer(), None, accounts.list_addresses, viewer.account_id)]
    bind_places(foyer(), viewer.actor)
    client_at = lookups.workspaces_of_client(foyer(), viewer.account_id)
    waits_at = lookups.workspaces_with_entries(foyer(), addresses)
    books_at = lookups.workspaces_of_customer(foyer(), viewer.account_id)

    def section(tx: Transaction) -> Section:
        entries = waitlist.own_entries(tx, viewer.actor) if tx.workspace_id in waits_at else []
        projects = own_projects(tx) if tx.workspace_id in client_at else None
        return Section(
            tx.workspace, entries, projects, upcoming(tx, viewer.actor) if tx.workspace_id in books_at else None
        )

    sections = [run(foyer(), workspace_id, section) for workspace_id in {*waits_at, *books_at, *client_at}]
    sections.sort(key=lambda section: section.workspace.name)
    return render("home.html", sections=sections, is_staff=bool(lookups.memberships(foyer(), viewer.account_id)))
