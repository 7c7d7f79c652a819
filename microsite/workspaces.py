"""Which workspace a JSON route means, where its URL names none."""

import re
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from flask import request

from config.web.api import WORKSPACE_HEADER
from config.web.context import foyer
from config.web.cookies import viewer
from config.web.mount import SlugConverter
from services import lookups
from services.errors import Invalid, NotFound, Outsider
from services.runtime import Foyer


def chosen_workspace(theirs_in: Callable[[Foyer, UUID], list[UUID]], closed_door: type[Outsider]) -> UUID:
    """The one that the header names, or the caller's only one. A name that is not there reads as a closed door."""
    if slug := request.headers.get(WORKSPACE_HEADER):
        with suppress(NotFound):
            if re.fullmatch(SlugConverter.regex, slug):
                return lookups.workspace_by_slug(foyer(), slug)
        raise closed_door
    theirs = theirs_in(foyer(), viewer().account_id)
    if len(theirs) > 1:
        raise Invalid(
            f"You are with several businesses. Name one in the {WORKSPACE_HEADER} header.", code="no_workspace"
        )
    if len(candidates := theirs or lookups.first_workspaces(foyer())) != 1:
        raise closed_door
    return candidates[0]
