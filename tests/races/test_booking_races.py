from functools import partial

import pytest

from models.booking import BookingChange, Resource
from models.workspaces import Role
from services import booking, workspaces
from services.errors import Conflict, Outsider
from tests.support.diary import booking_body, outcome
from tests.support.races import holding


@pytest.fixture
def ann(diary):
    return diary.enrol()


@pytest.fixture
def race(world, acme):
    """Hold the first call open until the second waits for it. Gives both outcomes."""

    def run(first, second):
        with holding(world, acme.id, first.func, *first.args, **first.keywords) as held:
            held.queue(lambda: acme.call(second.func, *second.args, **second.keywords))
        return held.result, held.finished()[0]

    return run


def test_fifty_customers_racing_for_one_slot_leave_one_booking(world, configured, acme, diary):
    slot, clients = diary.slot(), []
    for number in range(50):
        diary.enrol(f"c{number}@example.com")
        if number % 5 == 0:
            process = configured(public_rate_per_minute=1000)  # each has a connection pool of its own
        clients.append(process.client(f"c{number}@example.com"))
    with holding(world, acme.id, lambda tx: tx.lock(Resource, slot.resource_id)) as held:
        held.queue(*(partial(client.post, "/api/me/bookings", booking_body(slot)) for client in clients))
    outcomes = [outcome(response) for response in held.finished()]
    assert (outcomes.count(201), outcomes.count((409, "slot_taken"))) == (1, 49)
    assert [world.count(rows) for rows in ("bookings", "booking_changes", "messages WHERE kind ^@ 'booking'")] == [
        1,
        1,
        1,
    ]


@pytest.mark.parametrize("action", ["book", "move_own", "cancel_own", "book_for", "move_booking", "cancel_booking"])
def test_a_twin_request_that_waited_gets_the_same_result_and_a_changed_one_conflicts(world, acme, diary, ann, action):
    booked, reason = diary.book(ann), {"reason": "Asked."}
    new, moved = diary.booking_arguments(diary.slot()), diary.at(booked) | diary.into(diary.slot())
    actor, arguments, altered = {
        "book": (ann, new, {"expected_slot_revision": 2}),
        "move_own": (ann, moved, {"expected_revision": 2}),
        "cancel_own": (ann, diary.at(booked), {"expected_revision": 2}),
        "book_for": (acme.owner, new | {"name": "Cal"}, {"name": "Other"}),
        "move_booking": (acme.owner, moved | reason, {"reason": "Other"}),
        "cancel_booking": (acme.owner, diary.at(booked) | reason, {"reason": "Other"}),
    }[action]
    service = getattr(booking, action)
    with holding(world, acme.id, service, actor, **arguments) as held:
        held.queue(*(partial(acme.call, service, actor, **each) for each in (arguments, arguments | altered)))
    twin, changed = held.finished()
    assert (twin.id, changed.code) == (held.result.id, "key_reused")
    assert (world.count("booking_changes"), world.count("messages WHERE kind ^@ 'booking'")) == (2, 2)


@pytest.mark.parametrize("booking_first", [True, False])
def test_block_against_book_leaves_no_booking_on_a_blocked_slot(world, acme, diary, ann, race, booking_first):
    slot = diary.slot()
    book = partial(booking.book, ann, **diary.booking_arguments(slot))
    block = partial(booking.block_slot, acme.owner, slot_id=slot.id, expected_revision=1)
    _, loser = race(book, block) if booking_first else race(block, book)
    expected = ("slot_booked", "open", 1) if booking_first else ("slot_changed", "blocked", 0)
    assert (loser.code, diary.fresh(slot).state, world.count("bookings")) == expected


@pytest.mark.parametrize("booking_first", [True, False])
@pytest.mark.parametrize("moving", [True, False])
@pytest.mark.parametrize("change", ["not_enrolled", "service_disabled", "too_soon"])
def test_a_deactivation_disabling_or_new_policy_that_wins_admits_nothing(
    acme, diary, ann, race, change, moving, booking_first
):
    if moving:
        admit = partial(booking.move_own, ann, **diary.at(diary.book(ann)) | diary.into(diary.slot()))
    else:
        admit = partial(booking.book, ann, **diary.booking_arguments(diary.slot()))
    close = {
        "not_enrolled": partial(booking.deactivate_customer, acme.owner, customer_id=diary.customer(ann).id),
        "service_disabled": partial(
            booking.update_service, acme.owner, service_id=diary.service.id, expected_revision=1, active=False
        ),
        "too_soon": partial(booking.update_policy, acme.owner, expected_revision=1, booking_lead_minutes=10080),
    }[change]
    if booking_first:
        made, closed = race(admit, close)
        assert (acme.get(BookingChange, made.id).policy_revision, isinstance(closed, Exception)) == (1, False)
    else:
        assert race(close, admit)[1].code == change


def test_a_removed_member_cancels_nothing(acme, diary, ann, race):
    support, member = acme.hire(Role.SUPPORT)
    cancel = partial(booking.cancel_booking, support, **diary.at(diary.book(ann)), reason="Why not")
    assert isinstance(race(partial(workspaces.remove_member, acme.owner, member_id=member.id), cancel)[1], Outsider)


def test_two_overlapping_slots_published_at_once_leave_one(world, acme, diary, race):
    first, second = (
        partial(booking.create_slot, acme.owner, service_id=service.id, local_start=f"2027-01-15T{at}Z[UTC]")
        for service, at in ((diary.service, "10:00"), (diary.add_service("Review", 60), "09:15"))
    )
    assert (race(first, second)[1].code, world.count("slots")) == ("overlap", 1)


def test_two_services_in_shared_hours_booked_at_once_leave_one(world, diary, ann, race):
    diary.change_resource(shared_hours=True)
    call = diary.slot()
    review = diary.slot(call.starts_at, diary.add_service("Review", 60))
    rivals = (ann, call), (diary.enrol("bob@example.com"), review)
    _, loser = race(*(partial(booking.book, actor, **diary.booking_arguments(slot)) for actor, slot in rivals))
    assert (loser.code, world.count("bookings")) == ("slot_taken", 1)


def test_a_move_and_a_booking_into_one_slot_leave_the_mover_where_they_were(diary, ann, race):
    booked, wanted = diary.book(ann), diary.slot()
    book = partial(booking.book, diary.enrol("bob@example.com"), **diary.booking_arguments(wanted))
    _, loser = race(book, partial(booking.move_own, ann, **diary.at(booked) | diary.into(wanted)))
    assert (loser.code, diary.fresh(booked).slot_id) == ("slot_taken", booked.slot_id)


def test_a_cancellation_that_waited_for_a_move_to_another_resource_is_stale(acme, diary, ann, race):
    booked, elsewhere = diary.book(ann), diary.slot(resource=diary.call(booking.create_resource, name="Room"))
    move = partial(booking.move_own, ann, **diary.at(booked) | diary.into(elsewhere))
    _, loser = race(move, partial(booking.cancel_booking, acme.owner, **diary.at(booked), reason="Ill"))
    assert (loser.code, diary.fresh(booked).status) == ("stale_revision", "confirmed")


def test_a_day_off_that_waited_for_a_booking_keeps_it(world, acme, diary, ann, race):
    slot = diary.slot()
    close = partial(booking.add_days_off, acme.owner, label="Away", first_day=slot.starts_at.date())
    _, closed = race(partial(booking.book, ann, **diary.booking_arguments(slot)), close)
    assert (closed.blocked, len(closed.still_booked), diary.fresh(slot).state) == (0, 1, "open")


def test_a_newcomers_two_bookings_at_once_make_one_customer_and_keep_the_limit(world, diary, race):
    diary.policy(open_enrolment=True, max_future_bookings=1)
    eve = world.account("eve@example.com")
    _, loser = race(*(partial(booking.book, eve, **diary.booking_arguments(diary.slot())) for _ in range(2)))
    assert (type(loser), loser.code, world.count("customers"), world.count("bookings")) == (
        Conflict,
        "booking_limit",
        1,
        1,
    )
