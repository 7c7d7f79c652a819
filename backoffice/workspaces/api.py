"""The staff, as JSON. A member is named by their account's id, `userId`."""

from uuid import UUID

from flask import Response
from pydantic import Field

from backoffice.desk import perform, reading
from backoffice.staff_api import workspace_routes
from config.web.access import staff
from config.web.api import Body, Json, ListQuery, show
from models.workspaces import Member, MemberState, Role
from services import workspaces
from services.errors import NotFound
from services.guard import OWNERS
from services.people.emails import Email

routes = workspace_routes("members_api", __name__)


class NewMember(Body):
    role: Role
    email: Email | None = None
    account_id: UUID | None = Field(default=None, alias="userId")


class MemberChange(Body):
    role: Role | None = None
    active: bool | None = None


def present_member(member: Member) -> Json:
    active = member.state == MemberState.ACTIVE
    return show(member, "id", "role", "state", user_id=member.account_id, email=member.email_key, active=active)


@routes.get("/members")
@staff(OWNERS)
def list_members() -> Response:
    return ListQuery.read().answer(reading(), reading().select(Member), Member.created_at, present_member)


@routes.post("/members")
@staff(OWNERS)
def add_member() -> tuple[Json, int]:
    return present_member(perform(workspaces.add_member, **NewMember.arguments())), 201


@routes.patch("/members/<member_id>")
@staff(OWNERS)
def change_member(member_id: UUID) -> Json:
    """Takes the member's id, or their account's, which means their latest spell on the staff."""
    named = reading().select(Member).where((Member.id == member_id) | (Member.account_id == member_id))
    member = reading().session.scalar(named.order_by(Member.state != MemberState.ACTIVE, Member.created_at.desc()))
    if member is None:
        raise NotFound
    change = MemberChange.read()
    if change.active is False:
        member = perform(workspaces.remove_member, member_id=member.id)
    elif change.active and member.state in (MemberState.REMOVED, MemberState.EXPIRED):
        email = None if member.account_id else member.email_key
        member = perform(
            workspaces.add_member, role=change.role or member.role, account_id=member.account_id, email=email
        )
    elif change.role:
        member = perform(workspaces.change_role, member_id=member.id, role=change.role)
    return present_member(member)
