"""The pipeline board. Its buttons post to the same operations as a lead's own page."""

from flask_admin import expose

from backoffice.desk import me, reading
from backoffice.leads.grids import BY_ASSIGNEE, LeadList, follow_up_badge
from models.leads import OPEN_STAGES, Lead
from services import leads
from services.paging import capped_count

CARDS_SHOWN = 25


class BoardView(LeadList):
    title = "Pipeline"
    path = endpoint_name = "pipeline"
    intro = "Move a lead with its buttons, or drag it. The arrow keys go from card to card."
    filters = (BY_ASSIGNEE,)

    @expose("/")
    def index_view(self) -> str:
        chosen, query = self.chosen_rows()
        # The latest changed first, so that a card that was just moved is in view.
        latest = query.options(*self.loads).order_by(Lead.updated_at.desc(), Lead.id).limit(CARDS_SHOWN)
        columns = [
            (
                stage,
                capped_count(reading(), query.where(Lead.stage == stage)),
                reading().session.scalars(latest.where(Lead.stage == stage)).all(),
            )
            for stage in OPEN_STAGES
        ]
        return self.render(
            "leads/board.html",
            chosen=chosen,
            columns=columns,
            follow_up_badge=follow_up_badge,
            moves_of=lambda lead: leads.stages_open_to(me(), lead),
        )
