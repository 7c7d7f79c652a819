"""Everyone whom the workspace has a record of."""

from typing import Any

from sqlalchemy.orm import joinedload, with_expression

from backoffice.desk import reading
from backoffice.grid.cells import cell, twin_flag
from backoffice.grid.filters import Condition, by_date
from backoffice.grid.view import WorkspaceView
from backoffice.leads.operations import CORRECT_CONTACT, REDACT
from models.booking import Customer
from models.events import Event
from models.leads import Lead
from models.people import Person
from models.portal import Client
from models.waitlist import Entry
from services.people.records import case_twin


class PersonView(WorkspaceView):
    model = Person
    title = "People"
    intro = "One record for each address, whichever forms it has come through."
    empty = "People appear here when they join a waitlist, send an inquiry or become a customer."
    search_hint = "Search by address or name"
    details_template = "person.html"

    column_list = column_details_list = ("email", "name", "created_at")
    column_labels = {"created_at": "First seen"}
    column_searchable_list = ("email", "name")
    column_formatters = {
        "email": cell(lambda person: person.email or ("Redacted" if person.redacted_at else "No address"))
    }
    filters = by_date(Person.created_at)
    loads = (with_expression(Person.case_twin, case_twin()),)

    operations = (CORRECT_CONTACT, REDACT)

    def flags(self, row: Person) -> str:
        return twin_flag(row)

    def history_about(self, row: Person) -> Condition:
        return Event.person_id == row.id

    def page_context(self, row: Person) -> dict[str, Any]:
        entries = reading().select(Entry).filter_by(person_id=row.id).options(joinedload(Entry.program))
        leads = reading().select(Lead).filter_by(person_id=row.id).order_by(Lead.created_at)
        return {
            "entries": reading().session.scalars(entries.order_by(Entry.queued_at)).all(),
            "customers": reading().session.scalars(reading().select(Customer).filter_by(person_id=row.id)).all(),
            "clients": reading().session.scalars(reading().select(Client).filter_by(person_id=row.id)).all(),
            "leads": reading().session.scalars(leads).all(),
        }
