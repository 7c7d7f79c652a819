"""Rendering a page in the right workspace's colours."""

import re
from contextlib import suppress
from typing import Any

from flask import g, render_template

from config.web.context import foyer
from config.web.cookies import find_viewer
from config.web.forms import Form
from microsite.public_forms import is_embedded
from models.workspaces import Workspace
from services import lookups
from services.errors import NotFound
from services.transaction import run

_PROGRAM_PAGE = re.compile("/(?:waitlist|early-access)/([a-z0-9-]+)")
_WORKSPACE_PAGE = re.compile("/(?:book|portal)/([a-z0-9-]+)")


def wear_brand(heading_for: str = "/") -> Workspace | None:
    """A page of no workspace looks like the one that the visitor is heading for, or else the only one there is."""
    if "brand" not in g:
        candidates = lookups.first_workspaces(foyer())
        if len(candidates) > 1 and (page := _PROGRAM_PAGE.match(heading_for)):
            with suppress(NotFound):
                candidates = [lookups.program_by_slug(foyer(), page[1]).workspace_id]
        if len(candidates) > 1 and (page := _WORKSPACE_PAGE.match(heading_for)):
            with suppress(NotFound):
                candidates = [lookups.workspace_by_slug(foyer(), page[1])]
        only = run(foyer(), candidates[0], lambda tx: tx.workspace) if len(candidates) == 1 else None
        g.brand = only if only and only.active else None
    brand: Workspace | None = g.brand
    return brand


def render(template: str, form: Form | None = None, **context: Any) -> tuple[str, int]:
    if not is_embedded():
        find_viewer()
    wear_brand()
    return render_template(template, form=form, **context), form.http_status if form else 200
