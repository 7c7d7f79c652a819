"""The second wall behind the guards: grants, row-level security, and rows that cannot change.

Requests run as pg_database_owner, which owns none of these tables. The policies are not forced, so
the tables' owner can still migrate, dump, and make the few look-ups that precede a workspace.
"""

from alembic import op

revision = "0003"
down_revision = "0002"

GRANTS = {
    "SELECT, INSERT": "events, notices, receipts",
    "SELECT, INSERT, UPDATE": (
        "accounts, workspaces, members, people, programs, contents, entries, invitations, grants, "
        "forms, leads, inquiries, notes"
    ),
    "SELECT, INSERT, UPDATE, DELETE": "addresses, identities, challenges, sessions, handovers, messages, assets",
    "SELECT, INSERT, DELETE": "spent_proofs",
    "SELECT, DELETE": "rate_counters",
}
WORKSPACE_TABLES = (
    "members",
    "people",
    "events",
    "receipts",
    "programs",
    "notices",
    "contents",
    "assets",
    "entries",
    "invitations",
    "grants",
    "forms",
    "leads",
    "inquiries",
    "notes",
)
# A connection that has served a workspace before reads the setting as '', not as NULL.
CURRENT = "nullif(current_setting('foyer.workspace', true), '')::uuid"
POLICIES = {
    **dict.fromkeys(WORKSPACE_TABLES, f"workspace_id = {CURRENT}"),
    "workspaces": f"id = {CURRENT}",
    "messages": f"workspace_id = {CURRENT} OR (workspace_id IS NULL AND {CURRENT} IS NULL)",
}
FROZEN_COLUMNS = {
    "workspaces": "slug, ignore_email_case",
    "programs": "slug, purpose",
    "forms": "slug",
    "inquiries": "form_id, form_title, notice_version, notice_text",
    "messages": "kind, recipient, sender, sender_name, reply_to, subject, body",
}


def upgrade() -> None:
    for privileges, tables in GRANTS.items():
        op.execute(f"GRANT {privileges} ON {tables} TO pg_database_owner")
    for table, visible in POLICIES.items():
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY own_workspace ON {table} USING ({visible})")

    op.execute(
        """
        CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            RAISE restrict_violation USING MESSAGE = TG_TABLE_NAME || ' does not allow this ' || TG_OP;
        END $$
        """
    )
    refuse = "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()"
    for table in ("events", "notices"):
        op.execute(f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} {refuse}")
    for table, columns in FROZEN_COLUMNS.items():
        op.execute(f"CREATE TRIGGER frozen_columns BEFORE UPDATE OF {columns} ON {table} {refuse}")
    for table in ("inquiries", "notes"):
        op.execute(
            f"CREATE TRIGGER only_redaction BEFORE UPDATE ON {table} FOR EACH ROW "
            "WHEN (NEW.redacted_at IS NULL) EXECUTE FUNCTION refuse_change()"
        )
