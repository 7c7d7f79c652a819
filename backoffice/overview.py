"""A workspace's first page."""

from flask_admin import AdminIndexView, expose

from backoffice.booking.calendar import count_today
from backoffice.desk import has_role, reading
from backoffice.grid.view import DirectCalls, WorkspaceView, view_named
from backoffice.leads.grids import IS_OPEN
from backoffice.waitlist.programs import signup_badge
from config.web.access import staff
from models.waitlist import Program
from services import waitlist
from services.guard import DESK, STAFF
from services.paging import capped_count

PROGRAMS_SHOWN = 12


class Overview(DirectCalls, AdminIndexView):
    access = staff(STAFF)

    def __init__(self) -> None:
        super().__init__(name="Overview", url="/app/<slug:workspace>")
        self.static_folder = None  # none of Flask-Admin's own scripts or styles are used

    @expose("/")
    def index(self) -> str:
        tx = reading()
        latest = tx.select(Program).order_by(Program.created_at.desc()).limit(PROGRAMS_SHOWN)
        programs = tx.session.scalars(latest).all() if has_role(DESK) else []
        seats = {program.id: waitlist.count_seats(tx, program) for program in programs}
        appointments = count_today() if has_role(DESK) else None
        files = _file_tallies() if has_role(DESK) else []
        return self.render(
            "overview.html",
            appointments=appointments,
            files=files,
            programs=programs,
            seats=seats,
            status=signup_badge,
            tallies=_tallies(),
        )


def _tallies() -> list[tuple[WorkspaceView, int]]:
    """How many open leads each of this member's lists holds."""
    views = [view_named(endpoint) for endpoint in ("unassigned", "my_leads", "due")]
    shown = [view for view in views if view.is_accessible() and view.is_visible()]
    return [(view, capped_count(reading(), view.rows().where(IS_OPEN))) for view in shown]


def _file_tallies() -> list[tuple[WorkspaceView, int]]:
    counts = [(view, capped_count(reading(), view.rows())) for view in map(view_named, ("review", "attention"))]
    return [(view, count) for view, count in counts if count]
