"""What is offered, and by whom or where."""

from collections.abc import Sequence

from backoffice.grid.cells import badge, cell
from backoffice.grid.operations import Operation, at_revision
from backoffice.grid.view import WorkspaceView, view_named
from config.web.forms import Checkbox, Form, RevisionForm, limited
from models.booking import BookableService, BookingQuestion, Duration, Place, Resource, ShortName
from services import booking
from services.bulk import Outcome


class NewServiceForm(Form):
    name = limited("Name", ShortName, description="What customers pick, such as “First consultation”.")
    duration_minutes = limited("Minutes", Duration, default=30)
    place = limited(
        "Place or meeting link", Place, optional=True, description="Optional. A link is shown only to those who booked."
    )
    question = limited(
        "Question", BookingQuestion, optional=True, description="Optional. Customers may answer it when they book."
    )


class ServiceForm(NewServiceForm, RevisionForm):
    renew_slots = Checkbox("Give a new name or length to the free slots of its weekly hours too", default=True)
    active = Checkbox(
        "Offer this service", description="If not, its bookings stay, and can be cancelled but not moved."
    )


class NewResourceForm(Form):
    name = limited("Name", ShortName, description="A person or a room. Customers see it if there are several.")
    shared_hours = Checkbox(
        "Shared hours",
        description=(
            "Its slots may overlap, so that one time is offered for several services. Booking one hides the others."
        ),
    )


class ResourceForm(NewResourceForm, RevisionForm):
    pass


def _show_feed(outcomes: Sequence[Outcome], back: str) -> str:
    advice = (
        "In your calendar app, add a calendar from a web address. "
        "Apps fetch it at their own pace, often only every few hours."
    )
    return view_named("resources").show_once("Calendar feed", "link", outcomes[0].result.url, advice, back)


class ServiceView(WorkspaceView):
    model = BookableService
    title = "Services"
    intro = "What customers can book."
    empty = "Create a service, then give it weekly hours."
    newest_first = False

    column_list = ("name", "duration_minutes", "place", "active")
    column_details_list = (*column_list, "question")
    column_labels = {"duration_minutes": "Minutes", "active": "State"}
    column_formatters = {"active": cell(lambda service: badge("Offered", "good") if service.active else badge("Off"))}
    operations = (
        Operation(
            "New service",
            booking.create_service,
            "It can be booked once it has slots.",
            "The service is created. Give it weekly hours or single slots next.",
            form=NewServiceForm,
            standalone=True,
            submit="Create service",
        ),
        Operation(
            "Edit",
            booking.update_service,
            "Bookings and single slots keep the name and length that they were published with.",
            "The service is saved.",
            form=ServiceForm,
            initial=at_revision("name", "duration_minutes", "place", "question", "active"),
            submit="Save",
        ),
    )


class ResourceView(WorkspaceView):
    model = Resource
    title = "Resources"
    intro = "A person or a room. Each has a calendar of its own, and is never booked twice at once."
    newest_first = False

    column_list = column_details_list = ("name", "shared_hours", "feed")
    column_labels = {"feed": "Calendar feed"}
    column_formatters = {"feed": cell(lambda resource: badge("On", "good") if resource.feed_digest else badge("Off"))}
    operations = (
        Operation(
            "New resource",
            booking.create_resource,
            "Give it weekly hours or single slots afterwards.",
            "The resource is created.",
            form=NewResourceForm,
            standalone=True,
            submit="Create resource",
        ),
        Operation(
            "Edit",
            booking.update_resource,
            "Whichever you choose, its confirmed bookings never overlap.",
            "The resource is saved.",
            form=ResourceForm,
            initial=at_revision("name", "shared_hours"),
            submit="Save",
        ),
        Operation(
            "New feed link",
            booking.issue_feed,
            "A calendar app can subscribe to it. Whoever has the link sees this resource's bookings, with customers' "
            "names. Any earlier link stops working.",
            "The feed link is made.",
            shows=_show_feed,
        ),
        Operation(
            "Revoke feed",
            booking.revoke_feed,
            "The link stops working at once. Calendar apps may keep what they have already fetched.",
            "The feed is revoked.",
            when=lambda resource: resource.feed_digest,
            danger=True,
        ),
    )
