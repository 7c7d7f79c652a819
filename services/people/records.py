"""Finding a workspace's record of someone."""

from uuid import UUID, uuid4

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import aliased

from models.people import Person
from services.people.emails import fold_case
from services.transaction import Transaction

# The empty update locks a person who already exists, and waits for one who is being created.
_find_or_create = (
    insert(Person)
    .values(created_at=sa.func.clock_timestamp())
    .on_conflict_do_update(index_elements=[Person.workspace_id, Person.email_key], set_={"name": Person.name})
    .returning(Person.id)
)


def lock_person(tx: Transaction, email: str, key: str) -> UUID:
    """Find or create the person with this email key, and hold their row."""
    values = {
        "id": uuid4(),
        "workspace_id": tx.workspace_id,
        "email": email,
        "email_key": key,
        "email_folded": fold_case(email),
    }
    return tx.connection.execute(_find_or_create, values).scalar_one()


def case_twin() -> sa.ScalarSelect[str]:
    """For `Person.case_twin`: another person's address that differs only by letter case."""
    other = aliased(Person)
    same = other.workspace_id == Person.workspace_id, other.email_folded == Person.email_folded
    return sa.select(other.email).where(*same, other.id != Person.id).limit(1).correlate(Person).scalar_subquery()
