"""What applicants do to their own entries. An entry is theirs while their account holds its address."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy.orm import joinedload

from models.events import EventKind
from models.waitlist import Entry, EntryState, Move, NoticeVersion, Program
from services.accounts import verified_keys
from services.actors import Actor
from services.errors import Conflict, NotFound
from services.events import record
from services.guard import guarded
from services.hourly_cap import one_more
from services.transaction import Transaction
from services.waitlist.admission import Permission, require_room
from services.waitlist.locks import lock_entries, lock_grant
from services.waitlist.moves import move, withdraw

# Someone who joined with two of their addresses is shown the entry that has come furthest.
_FURTHEST_FIRST = [
    EntryState.ACTIVE,
    EntryState.INVITED,
    EntryState.SELECTED,
    EntryState.WAITING,
    EntryState.REVOKED,
    EntryState.DECLINED,
    EntryState.WITHDRAWN,
]


def own_entries(tx: Transaction, actor: Actor, program_id: UUID | None = None) -> Sequence[Entry]:
    if not tx.workspace.active:
        return []
    query = tx.select(Entry).where(Entry.email_key.in_(verified_keys(tx, actor)))
    if program_id:
        query = query.where(Entry.program_id == program_id)
    entries = tx.session.scalars(query.options(joinedload(Entry.program), joinedload(Entry.grant)))
    return sorted(entries, key=lambda entry: (_FURTHEST_FIRST.index(entry.state), entry.queued_at))


def own_entry(tx: Transaction, actor: Actor, *, program_id: UUID) -> Entry:
    for entry in own_entries(tx, actor, program_id):
        return entry
    raise NotFound


def lock_own_entries(tx: Transaction, actor: Actor, program_id: UUID) -> Sequence[Entry]:
    tx.lock(Program, program_id)
    entries = own_entries(tx, actor, program_id)
    if not entries:
        raise NotFound
    lock_entries(tx, [entry.id for entry in entries])
    return entries


@guarded(None)
def withdraw_own(tx: Transaction, actor: Actor, *, program_id: UUID) -> Entry:
    """Leave the program, under every address of the account."""
    entries = lock_own_entries(tx, actor, program_id)
    for entry in entries:
        withdraw(tx, actor, entry)
    return entries[0]


@guarded(None)
def rejoin(
    tx: Transaction, actor: Actor, *, program_id: UUID, notice_version: NoticeVersion, permission: Permission
) -> Entry:
    """Agree to today's notice and join the back of the queue. Doing it again changes nothing."""
    entries = lock_own_entries(tx, actor, program_id)
    entry, program = entries[0], tx.lock(Program, program_id)
    if entry.state == EntryState.WAITING:
        return entry
    if any(lock_grant(tx, held) for held in entries):
        raise Conflict("You have already had access to this program, so you cannot rejoin it.", code="had_access")
    require_room(program, active=True, notice_version=notice_version, now=tx.now)
    move(tx, entry, Move.REJOIN)
    entry.notice_version, entry.permission_at, entry.queued_at = notice_version, tx.now, tx.now
    program.queue_count += 1
    program.counted_hour, program.hour_count = one_more(program, tx.now)
    record(tx, actor, EventKind.REJOINED, entry, notice_version=notice_version)
    return entry
