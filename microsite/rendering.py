"""Rendering a page in the right workspace's colours."""

from typing import Any

from flask import g, render_template

from config.web.context import foyer
from config.web.cookies import find_viewer
from config.web.forms import Form
from services import lookups
from services.transaction import run


def render(template: str, form: Form | None = None, **context: Any) -> tuple[str, int]:
    """A page of no workspace takes the look of the installation's only one, if there is just one."""
    find_viewer()
    if "brand" not in g:
        workspaces = lookups.first_workspaces(foyer())
        g.brand = run(foyer(), workspaces[0], lambda tx: tx.workspace) if len(workspaces) == 1 else None
    return render_template(template, form=form, **context), form.status if form else 200
