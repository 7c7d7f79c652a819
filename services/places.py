"""The places that wait for an address, in every area."""

from services import booking, portal, workspaces
from services.actors import Actor
from services.runtime import Foyer


def bind_places(foyer: Foyer, actor: Actor) -> None:
    """Call it whenever an account has proven an address."""
    workspaces.bind_pending_members(foyer, actor)
    booking.bind_pending_customers(foyer, actor)
    portal.bind_pending_clients(foyer, actor)
