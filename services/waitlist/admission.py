"""Whether a program takes one more entry. The answer never depends on who is asking."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator

from models.waitlist import Program
from services.errors import Conflict, Throttled
from services.hourly_cap import hour_is_full


def _agreed(permission: bool) -> bool:
    if not permission:
        raise ValueError("To join, agree to be contacted as the notice describes.")
    return permission


Permission = Annotated[bool, AfterValidator(_agreed)]


def require_room(program: Program, *, active: bool, notice_version: int, now: datetime) -> None:
    if not (active and program.signup_open and notice_version == program.notice_version):
        raise Conflict("This form has closed or changed. Reload it, then try again.", code="reload")
    if program.queue_count >= program.queue_cap or hour_is_full(program, now):
        raise Throttled("This waitlist cannot take more signups right now. Try again later.", code="full")
