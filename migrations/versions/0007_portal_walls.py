"""Grants, row-level security and frozen columns for the portal's tables, and the installation's id."""

from alembic import op

revision = "0007"
down_revision = "0006"

APPEND_ONLY = ("status_updates", "downloads")
CHANGEABLE = ("organizations", "clients", "projects", "file_requests", "documents")
CURRENT = "nullif(current_setting('foyer.workspace', true), '')::uuid"
FROZEN_COLUMNS = {
    "clients": "org_id",
    "projects": "org_id",
    "documents": "org_id, project_id, account_id, upload_key, media_type, size, sha256, object_key",
}


def upgrade() -> None:
    refuse = "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
    for table in (*APPEND_ONLY, *CHANGEABLE):
        op.execute(f"GRANT SELECT, INSERT{', UPDATE' if table in CHANGEABLE else ''} ON {table} TO pg_database_owner")
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY own_workspace ON {table} USING (workspace_id = {CURRENT})")
    for table in APPEND_ONLY:
        op.execute(f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} {refuse}")
    for table, columns in FROZEN_COLUMNS.items():
        op.execute(f"CREATE TRIGGER frozen_columns BEFORE UPDATE OF {columns} ON {table} {refuse}")

    op.execute("INSERT INTO installation (id, created_at) VALUES (gen_random_uuid(), now())")
    op.execute("GRANT SELECT, UPDATE (store_marked_at) ON installation TO pg_database_owner")
