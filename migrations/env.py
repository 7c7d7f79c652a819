"""Runs inside the transaction that `config.database.migrate` opens, so a failure changes nothing."""

from alembic import context

from models import Base

MIGRATION_LOCK = (2, 0)

connection = context.config.attributes["connection"]
# Replicas that start together take turns; after that, never wait long behind live traffic.
connection.exec_driver_sql("SELECT pg_advisory_xact_lock(%s, %s)", MIGRATION_LOCK)
connection.exec_driver_sql("SET LOCAL lock_timeout = '30s'")
context.configure(
    connection=connection,
    target_metadata=Base.metadata,
    include_name=lambda name, kind, parents: not (name or "").startswith("procrastinate_"),
)
context.run_migrations()
