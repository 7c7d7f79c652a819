from datetime import UTC, datetime, timedelta

import pytest
from icalendar import Calendar

from models.workspaces import Role
from services import booking
from services.jobs.worker import sweep
from tests.support.diary import booking_body
from tests.support.processes import text_of
from tests.support.smtp import Inbox

ANN = "ann@example.com"


@pytest.fixture
def ann(diary):
    return diary.enrol()


def attached(mail):
    [part] = mail.iter_attachments()
    calendar = Calendar.from_ical(part.get_content())
    assert (part.get_content_type(), part.get_param("method")) == ("text/calendar", calendar["method"])
    return calendar["method"], calendar.events[0]


def reminders(world):
    sweep(world.foyer)
    return [text_of(mail) for mail in world.mail_to(ANN) if mail["Subject"].startswith("Reminder")]


def test_the_mail_and_its_calendar_file_agree_on_a_time_in_melbourne(world, diary, ann):
    diary.change_service(place="Collins Street 1", question="What about?")
    booked = diary.book(
        ann, diary.slot("2027-01-15T10:00+11:00[Australia/Melbourne]"), mail=True, answer="Private", name="Typed"
    )
    [mail] = world.mail_to(ANN)
    _, event = attached(mail)
    assert "When: Friday 15 January 2027, 10:00 (Australia/Melbourne, UTC+11:00)" in text_of(mail)
    assert (event.start, event.end) == (
        datetime(2027, 1, 14, 23, tzinfo=UTC),
        datetime(2027, 1, 14, 23, 30, tzinfo=UTC),
    )
    assert (event["location"], str(event["attendee"])) == ("Collins Street 1", f"mailto:{ANN}")
    assert booked.reference in text_of(mail)
    assert not any(word in text_of(mail) + event.to_ical().decode() for word in ("Private", "Typed"))


def test_book_move_and_cancel_give_one_uid_a_rising_sequence_and_a_cancellation(world, diary, ann):
    booked = diary.book(ann, mail=True)
    diary.move(ann, booked)
    diary.cancel(ann, booked)
    files = [attached(mail) for mail in world.mail_to(ANN)]
    assert [(method, event["uid"], event["sequence"], event["status"]) for method, event in files] == [
        ("REQUEST", str(booked.id), 0, "CONFIRMED"),
        ("REQUEST", str(booked.id), 1, "CONFIRMED"),
        ("CANCEL", str(booked.id), 2, "CANCELLED"),
    ]


def test_an_owners_or_a_customers_text_stays_text_in_a_calendar_file(world, acme, diary, ann):
    text = 'a;b,c\\x "END:VEVENT" 王'
    diary.change_service(name=text, place=text)
    diary.book(ann, mail=True, name=text)
    event = attached(world.mail_to(ANN)[0])[1]
    assert (event["summary"], event["location"]) == (f"{text} at Acme", text)
    url = acme.call(booking.issue_feed, resource_id=diary.resource.id).url
    assert [event["summary"] for event in Calendar.from_ical(world.guest().get(url).text).events] == [f"{text}: {text}"]


def test_no_mail_goes_unless_it_was_asked_for(world, diary, ann):
    diary.policy(reminder_hours=24)
    booked = diary.book(ann)
    world.set_clock(booked.starts_at - timedelta(hours=1))
    sweep(world.foyer)
    assert ([notice.state for notice in diary.notices(booked)], world.mail_to(ANN)) == (["not_requested"], [])


def test_booking_while_the_mail_server_is_down_saves_at_once_and_both_sides_see_the_delay(world, acme, diary, ann):
    world.work()
    inbox, client = Inbox(), world.client(ANN)
    sender = world.using(mail=inbox.transport())
    made = sender.client(ANN).post("/api/me/bookings", booking_body(diary.slot(), "email")).json
    assert (made["status"], made["notificationState"]) == ("confirmed", "ready")
    sender.work()
    assert "Delayed, will retry" in acme.office().open("/app/acme/bookings/").text
    assert "The mail is delayed" in client.open(f"{diary.page}/bookings/{made['id']}").text
    world.advance(minutes=1)
    with inbox.listening():
        sender.work()
    assert (len(inbox.received), client.get(f"/api/me/bookings/{made['id']}").json["notificationState"]) == (
        1,
        "accepted",
    )


def test_a_reminder_goes_once_and_only_for_the_time_that_stands(world, diary, ann):
    diary.policy(reminder_hours=24)
    cancelled, moved = diary.book(ann, mail=True), diary.book(ann, mail=True)
    later = diary.slot("2027-01-15T10:00Z[UTC]")
    diary.cancel(ann, cancelled)
    diary.move(ann, moved, later)
    world.set_clock(moved.starts_at - timedelta(hours=1))
    assert reminders(world) == []
    world.set_clock(later.starts_at - timedelta(hours=23))
    reminders(world)
    [reminder] = reminders(world)
    assert "Friday 15 January 2027, 10:00" in reminder


def test_a_waiting_reminder_is_dropped_after_a_move_and_the_new_time_gets_its_own(world, diary, ann):
    diary.policy(reminder_hours=24, self_change_cutoff_minutes=0)
    booked, later = diary.book(ann, mail=True), diary.slot("2027-01-15T10:00Z[UTC]")
    world.set_clock(booked.starts_at - timedelta(hours=20))
    sweep(world.foyer)
    diary.move(ann, booked, later)
    assert (reminders(world), diary.notices(booked)[1].problem) == ([], "no_longer_needed")
    world.set_clock(later.starts_at - timedelta(hours=20))
    assert len(reminders(world)) == 1


def test_there_is_no_reminder_by_default_nor_right_after_booking(world, diary, ann):
    world.set_clock(diary.book(ann, mail=True).starts_at - timedelta(hours=1))
    assert reminders(world) == []
    world.advance(hours=2)
    diary.policy(reminder_hours=24)
    diary.book(ann, diary.slot(diary.in_hours(5)), mail=True)
    assert reminders(world) == []


def test_staff_who_ask_hear_of_what_others_do_and_nothing_that_a_customer_typed(world, acme, diary, ann):
    support, member = acme.hire(Role.SUPPORT)
    acme.office(member.email_key).open("/app/acme/bookings/").follow("Mail me bookings").press("Mail me bookings")
    diary.cancel(ann, diary.book(ann, name="Buy at spam.example"))
    acme.call(booking.cancel_booking, support, **diary.at(diary.book(ann)), reason="Their own doing")
    news = world.mail_to(member.email_key)[1:]
    assert [mail["Subject"].partition(":")[0] for mail in news] == ["New booking", "Cancelled booking", "New booking"]
    assert (any("spam" in text_of(mail) for mail in news), len(world.mail_to(acme.owner_email))) == (False, 1)


def test_a_feed_shows_one_resources_bookings_until_it_is_replaced_or_revoked(world, acme, diary, ann):
    kept = diary.book(ann, name="Ann Lee", answer="Private")
    diary.cancel(ann, diary.book(ann))
    diary.book(ann, diary.slot(resource=diary.call(booking.create_resource, name="Room")))
    grid, guest = acme.office().open("/app/acme/resources/"), world.guest()
    old, url = (grid.follow("New feed link").press("New feed link").texts("code")[0] for _ in range(2))
    feed = guest.get(url)
    assert [(event["uid"], event.start) for event in Calendar.from_ical(feed.text).events] == [
        (str(kept.id), kept.starts_at)
    ]
    assert not any(text in feed.text for text in ("Private", ANN))
    assert not any(url[-47:-4] in row for row in world.dump())
    acme.call(booking.revoke_feed, resource_id=kept.resource_id)
    assert [guest.get(each).status_code for each in (old, url)] == [404, 404]
