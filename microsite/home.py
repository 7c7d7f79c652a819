"""The front page: for someone signed in, all that is theirs, in every workspace."""

from flask.typing import ResponseReturnValue

from config.web.access import Routes, anyone
from config.web.context import foyer
from config.web.cookies import find_viewer
from microsite.rendering import render
from services import accounts, lookups, waitlist
from services.transaction import run

routes = Routes("home", __name__)


@routes.get("/")
@anyone
def home() -> ResponseReturnValue:
    viewer = find_viewer()
    if viewer is None:
        return render("welcome.html")
    addresses = [address.email_key for address in run(foyer(), None, accounts.list_addresses, viewer.account_id)]
    sections = [
        run(foyer(), workspace_id, lambda tx: (tx.workspace, waitlist.own_entries(tx, viewer.actor)))
        for workspace_id in lookups.workspaces_with_entries(foyer(), addresses)
    ]
    sections.sort(key=lambda section: section[0].name)
    return render("home.html", sections=sections, is_staff=bool(lookups.memberships(foyer(), viewer.account_id)))
