"""Webhooks with their deliveries, and a program's product and token."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0008"
down_revision = "0007"


CURRENT = "nullif(current_setting('foyer.workspace', true), '')::uuid"
# Once for each statement, so that a batch of events costs one insert.
FAN_OUT = """
CREATE FUNCTION add_webhook_deliveries() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO webhook_deliveries
        (id, workspace_id, created_at, webhook_id, event_id, state, due_at, attempts, attempts_before_replay)
    SELECT gen_random_uuid(), added.workspace_id, added.created_at, webhooks.id, added.id, 'waiting', added.created_at,
        0, 0
    FROM added JOIN webhooks USING (workspace_id)
    WHERE added.kind = ANY (webhooks.kinds) OR (added.kind = 'webhook_tested' AND added.subject_id = webhooks.id);
    RETURN NULL;
END $$;
CREATE TRIGGER add_webhook_deliveries AFTER INSERT ON events REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION add_webhook_deliveries()
"""


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("kinds", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("names_person", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("old_secret", sa.LargeBinary(), nullable=True),
        sa.Column("old_secret_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("held_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("sending_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("resting_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 120", name=op.f("ck_webhooks_name")),
        sa.CheckConstraint("char_length(url) BETWEEN 1 AND 2000", name=op.f("ck_webhooks_url")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_webhooks_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_webhooks_workspace_id_id"),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("webhook_id", sa.Uuid(), nullable=False),
        sa.Column("event_id", sa.BigInteger(), nullable=False),
        sa.Column(
            "state",
            sa.Enum(
                "waiting",
                "delivered",
                "failed",
                name="deliverystate",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("attempts_before_replay", sa.Integer(), nullable=False),
        sa.Column("attempted_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("http_status", sa.Integer(), nullable=True),
        sa.Column("problem", sa.String(40), nullable=True),
        sa.CheckConstraint("(state = 'waiting') = (due_at IS NOT NULL)", name=op.f("ck_webhook_deliveries_due")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "webhook_id"],
            ["webhooks.workspace_id", "webhooks.id"],
            name="fk_webhook_deliveries_webhooks",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_webhook_deliveries"),
    )
    op.create_index(
        "ix_webhook_deliveries_webhook_id_due_at_event_id",
        "webhook_deliveries",
        ["webhook_id", "due_at", "event_id"],
        postgresql_where="due_at IS NOT NULL",
    )
    op.create_index(
        "ix_webhook_deliveries_webhook_id_state_created_at_id",
        "webhook_deliveries",
        ["webhook_id", "state", "created_at", "id"],
    )
    op.create_index(
        "ix_webhook_deliveries_workspace_id_created_at_id", "webhook_deliveries", ["workspace_id", "created_at", "id"]
    )
    op.add_column("programs", sa.Column("product_url", sa.Text(), nullable=True))
    op.add_column("programs", sa.Column("access_token_digest", sa.LargeBinary(), nullable=True))
    op.create_check_constraint("product_url", "programs", "char_length(product_url) BETWEEN 1 AND 2000")
    for table in ("webhooks", "webhook_deliveries"):
        op.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON {table} TO pg_database_owner")
        op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY own_workspace ON {table} USING (workspace_id = {CURRENT})")
    op.execute(FAN_OUT)
