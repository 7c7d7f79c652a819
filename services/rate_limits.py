"""Attempt limits that all processes share. An attempt counts even when its own transaction rolls back."""

import math
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert

from models.requests import RateCounter
from services.errors import Throttled
from services.runtime import Foyer
from services.transaction import Transaction, run_unscoped

_now = sa.func.clock_timestamp()
_new_reset = _now + sa.bindparam("period", type_=sa.Interval)
_lapsed = RateCounter.resets_at <= _now
_count = (
    insert(RateCounter)
    .values(subject_mac=sa.bindparam("subject"), hits=1, resets_at=_new_reset)
    .on_conflict_do_update(
        index_elements=[RateCounter.subject_mac],
        set_={
            "hits": sa.case((_lapsed, 1), else_=RateCounter.hits + 1),
            "resets_at": sa.case((_lapsed, _new_reset), else_=RateCounter.resets_at),
        },
    )
    .returning(RateCounter.hits, RateCounter.resets_at - _now)
)


def throttle(foyer: Foyer, activity: str, subject: object, *, limit: int, period: timedelta) -> None:
    """Count one attempt, and refuse it if it is past the limit. Call it outside any transaction."""
    subject_mac = foyer.keys.mac("rate limit", activity, subject)
    [(hits, remaining)] = run_unscoped(foyer, _count, subject=subject_mac, period=period)
    if hits > limit:
        raise Throttled(retry_after=max(1, math.ceil(remaining.total_seconds())))


def forget_lapsed(tx: Transaction) -> None:
    tx.connection.execute(sa.delete(RateCounter).where(RateCounter.resets_at <= tx.now))
