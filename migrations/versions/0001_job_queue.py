"""The job queue, from the schema that the installed Procrastinate ships.

Its numbered scripts cannot run in one transaction, so the whole schema is applied, and the table's
comment records the last script that this includes. A migration that accompanies a newer Procrastinate
applies the scripts after that one.
"""

from importlib.resources import files

from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    shipped = files("procrastinate.sql")
    last = max(script.name for script in (shipped / "migrations").iterdir() if script.name.endswith(".sql"))
    schema = (shipped / "schema.sql").read_text(encoding="utf-8")
    op.get_bind().exec_driver_sql(schema, execution_options={"no_parameters": True})
    op.execute(f"COMMENT ON TABLE procrastinate_jobs IS '{last}'")
    # Requests only add jobs. The worker takes them as the tables' owner.
    op.execute("GRANT SELECT, INSERT ON procrastinate_jobs, procrastinate_events TO pg_database_owner")
    op.execute("GRANT USAGE ON procrastinate_jobs_id_seq, procrastinate_events_id_seq TO pg_database_owner")
