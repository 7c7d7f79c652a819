"""The portal's JSON routes, for staff."""

from backoffice.desk import unlocked_workspace_id
from config.web.access import staff
from config.web.portal.api import portal_routes

routes = portal_routes(staff, unlocked_workspace_id)
