"""Workspaces, their settings and their staff."""

from services.workspaces.logo import MAX_LOGO_BYTES, Logo, prepare_logo
from services.workspaces.members import (
    add_member,
    add_owner,
    bind_pending_members,
    change_role,
    expire_lapsed_members,
    member_is_current,
    remove_member,
)
from services.workspaces.settings import create_workspace, set_active, set_logo, update_settings

__all__ = [
    "MAX_LOGO_BYTES",
    "Logo",
    "add_member",
    "add_owner",
    "bind_pending_members",
    "change_role",
    "create_workspace",
    "expire_lapsed_members",
    "member_is_current",
    "prepare_logo",
    "remove_member",
    "set_active",
    "set_logo",
    "update_settings",
]
