"""The portal's JSON routes, for clients. Those that are for staff answer 403 here."""

from config.web.access import signed_in
from config.web.portal.api import portal_routes
from microsite.workspaces import chosen_workspace
from services import lookups, portal

routes = portal_routes(
    lambda roles: signed_in, lambda: chosen_workspace(lookups.workspaces_of_client, portal.NotAClient)
)
