"""Grants, row-level security and frozen columns for the tables of booking and mail."""

from alembic import op

revision = "0005"
down_revision = "0004"

GRANTS = {
    "booking_changes": "SELECT, INSERT",
    **dict.fromkeys(
        ("resources", "services", "weekly_hours", "slots", "customers", "bookings", "wordings"),
        "SELECT, INSERT, UPDATE",
    ),
    **dict.fromkeys(("days_off", "mail_reports", "stopped_addresses"), "SELECT, INSERT, UPDATE, DELETE"),
}
CURRENT = "nullif(current_setting('foyer.workspace', true), '')::uuid"
FROZEN_COLUMNS = {
    "slots": (
        "service_id, resource_id, starts_at, ends_at, free_at, zone_id, local_start_text, service_name, "
        "duration_minutes"
    ),
    "bookings": "customer_id, service_id",
    "messages": (
        "kind, recipient, sender, sender_name, reply_to, subject, body, calendar, payload_sha256, predecessor_id"
    ),
}


def upgrade() -> None:
    for table, privileges in GRANTS.items():
        unowned = f" OR (workspace_id IS NULL AND {CURRENT} IS NULL)" if table == "mail_reports" else ""
        op.execute(f"GRANT {privileges} ON {table} TO pg_database_owner")
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY own_workspace ON {table} USING (workspace_id = {CURRENT}{unowned})")

    refuse = "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
    op.execute(f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON booking_changes {refuse}")
    for table, columns in FROZEN_COLUMNS.items():
        op.execute(f"CREATE OR REPLACE TRIGGER frozen_columns BEFORE UPDATE OF {columns} ON {table} {refuse}")
