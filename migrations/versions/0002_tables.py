"""The tables of accounts, workspaces, people, mail, events, the waitlist and leads."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_accounts"),
    )
    op.create_table(
        "rate_counters",
        sa.Column("subject_mac", sa.LargeBinary(), nullable=False),
        sa.Column("hits", sa.Integer(), nullable=False),
        sa.Column("resets_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("subject_mac", name="pk_rate_counters"),
        prefixes=["UNLOGGED"],
    )
    op.create_table(
        "spent_proofs",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("forget_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_spent_proofs"),
    )
    op.create_table(
        "workspaces",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("ignore_email_case", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("colour", sa.Text(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.Column("sender_name", sa.Text(), nullable=True),
        sa.Column("reply_to", sa.Text(), nullable=True),
        sa.Column("lead_mails", sa.Boolean(), nullable=False),
        sa.Column("follow_ups", sa.Boolean(), nullable=False),
        sa.Column("logo", sa.LargeBinary(), nullable=True),
        sa.Column("logo_checksum", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "char_length(colour) BETWEEN 1 AND 7 AND colour ~ '^#[0-9a-fA-F]{6}$'", name=op.f("ck_workspaces_colour")
        ),
        sa.CheckConstraint(
            "char_length(slug) BETWEEN 3 AND 60 AND slug ~ '^[a-z0-9-]+$'", name=op.f("ck_workspaces_slug")
        ),
        sa.CheckConstraint("(logo IS NULL) = (logo_checksum IS NULL)", name=op.f("ck_workspaces_logo")),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 120", name=op.f("ck_workspaces_name")),
        sa.CheckConstraint("char_length(reply_to) BETWEEN 3 AND 254", name=op.f("ck_workspaces_reply_to")),
        sa.CheckConstraint("char_length(sender_name) BETWEEN 1 AND 120", name=op.f("ck_workspaces_sender_name")),
        sa.CheckConstraint("char_length(time_zone) BETWEEN 1 AND 64", name=op.f("ck_workspaces_time_zone")),
        sa.PrimaryKeyConstraint("id", name="pk_workspaces"),
        sa.UniqueConstraint("slug", name="uq_workspaces_slug"),
    )
    op.create_table(
        "addresses",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("email_key", sa.Text(collation="C"), nullable=False),
        sa.Column("is_primary", sa.Boolean(), nullable=False),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_addresses_email_key")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_addresses_accounts"),
        sa.PrimaryKeyConstraint("id", name="pk_addresses"),
        sa.UniqueConstraint("email_key", name="uq_addresses_email_key"),
    )
    op.create_index("ix_addresses_account_id", "addresses", ["account_id"])
    op.create_index("uq_addresses_primary", "addresses", ["account_id"], unique=True, postgresql_where="is_primary")
    op.create_table(
        "challenges",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "purpose",
            sa.Enum(
                "sign_in", "add_address", name="proofpurpose", native_enum=False, create_constraint=True, length=40
            ),
            nullable=False,
        ),
        sa.Column("email_key", sa.Text(collation="C"), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=True),
        sa.Column("link_digest", sa.LargeBinary(), nullable=True),
        sa.Column("code_mac", sa.LargeBinary(), nullable=True),
        sa.Column("wrong_tries", sa.Integer(), nullable=False),
        sa.Column("return_path", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("(purpose = 'add_address') = (account_id IS NOT NULL)", name=op.f("ck_challenges_adder")),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_challenges_email_key")),
        sa.CheckConstraint("char_length(return_path) BETWEEN 1 AND 500", name=op.f("ck_challenges_return_path")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_challenges_accounts"),
        sa.PrimaryKeyConstraint("id", name="pk_challenges"),
        sa.UniqueConstraint("link_digest", name="uq_challenges_link_digest"),
    )
    op.create_index("ix_challenges_expires_at", "challenges", ["expires_at"])
    op.create_table(
        "identities",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("issuer", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.CheckConstraint("char_length(issuer) BETWEEN 1 AND 500", name=op.f("ck_identities_issuer")),
        sa.CheckConstraint("char_length(subject) BETWEEN 1 AND 500", name=op.f("ck_identities_subject")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_identities_accounts"),
        sa.PrimaryKeyConstraint("id", name="pk_identities"),
        sa.UniqueConstraint("issuer", "subject", name="uq_identities_issuer_subject"),
    )
    op.create_index("ix_identities_account_id", "identities", ["account_id"])
    op.create_table(
        "members",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("email_key", sa.Text(collation="C"), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=True),
        sa.Column(
            "role",
            sa.Enum("owner", "support", "agent", name="role", native_enum=False, create_constraint=True, length=40),
            nullable=False,
        ),
        sa.Column(
            "state",
            sa.Enum(
                "pending",
                "active",
                "expired",
                "removed",
                name="memberstate",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("takes_turns", sa.Boolean(), nullable=False),
        sa.Column("wants_inquiry_mail", sa.Boolean(), nullable=False),
        sa.CheckConstraint("state <> 'active' OR account_id IS NOT NULL", name=op.f("ck_members_bound")),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_members_email_key")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_members_accounts"),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_members_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_members"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_members_workspace_id_id"),
    )
    op.create_index("ix_members_workspace_id_created_at_id", "members", ["workspace_id", "created_at", "id"])
    op.create_index(
        "uq_members_account",
        "members",
        ["account_id", "workspace_id"],
        unique=True,
        postgresql_where="state = 'active'",
    )
    op.create_index(
        "uq_members_pending",
        "members",
        ["email_key", "workspace_id"],
        unique=True,
        postgresql_where="state = 'pending'",
    )
    op.create_table(
        "people",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("email_key", sa.Text(collation="C"), nullable=True),
        sa.Column("email_folded", sa.Text(collation="C"), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("revision", sa.BigInteger(), server_default="1", nullable=False),
        sa.Column("redacted_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("char_length(email) BETWEEN 3 AND 254", name=op.f("ck_people_email")),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_people_email_key")),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 120", name=op.f("ck_people_name")),
        sa.CheckConstraint("num_nonnulls(email, email_key, email_folded) IN (0, 3)", name=op.f("ck_people_address")),
        sa.CheckConstraint("redacted_at IS NULL OR num_nonnulls(email, name) = 0", name=op.f("ck_people_redacted")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_people_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_people"),
        sa.UniqueConstraint("workspace_id", "email_key", name="uq_people_workspace_id_email_key"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_people_workspace_id_id"),
    )
    op.create_index("ix_people_workspace_id_created_at_id", "people", ["workspace_id", "created_at", "id"])
    op.create_index("ix_people_workspace_id_email_folded", "people", ["workspace_id", "email_folded"])
    op.create_table(
        "programs",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("signup_open", sa.Boolean(), nullable=False),
        sa.Column("access_enabled", sa.Boolean(), nullable=False),
        sa.Column("queue_cap", sa.Integer(), nullable=False),
        sa.Column("seat_cap", sa.Integer(), nullable=False),
        sa.Column("max_invitation_days", sa.Integer(), nullable=False),
        sa.Column("notice_version", sa.Integer(), nullable=True),
        sa.Column("queue_count", sa.Integer(), nullable=False),
        sa.Column("hourly_cap", sa.Integer(), nullable=False),
        sa.Column("counted_hour", sa.DateTime(timezone=True), nullable=True),
        sa.Column("hour_count", sa.Integer(), nullable=False),
        sa.Column("embed_origins", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("thank_you_text", sa.Text(), nullable=True),
        sa.Column("redirect_url", sa.Text(), nullable=True),
        sa.Column("track_source", sa.Boolean(), nullable=False),
        sa.Column(
            "bot_check",
            sa.Enum(
                "off",
                "honeypot",
                "altcha",
                "turnstile",
                name="botcheck",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.CheckConstraint(
            "char_length(slug) BETWEEN 3 AND 60 AND slug ~ '^[a-z0-9-]+$'", name=op.f("ck_programs_slug")
        ),
        sa.CheckConstraint("char_length(purpose) BETWEEN 1 AND 1000", name=op.f("ck_programs_purpose")),
        sa.CheckConstraint("char_length(redirect_url) BETWEEN 1 AND 500", name=op.f("ck_programs_redirect_url")),
        sa.CheckConstraint("char_length(thank_you_text) BETWEEN 1 AND 1000", name=op.f("ck_programs_thank_you_text")),
        sa.CheckConstraint("char_length(title) BETWEEN 1 AND 120", name=op.f("ck_programs_title")),
        sa.CheckConstraint("hourly_cap BETWEEN 1 AND 100000", name=op.f("ck_programs_hourly_cap")),
        sa.CheckConstraint("max_invitation_days BETWEEN 1 AND 30", name=op.f("ck_programs_max_invitation_days")),
        sa.CheckConstraint("notice_version IS NOT NULL OR NOT signup_open", name=op.f("ck_programs_open_with_notice")),
        sa.CheckConstraint("queue_cap BETWEEN 1 AND 100000", name=op.f("ck_programs_queue_cap")),
        sa.CheckConstraint("queue_count >= 0", name=op.f("ck_programs_queue_count")),
        sa.CheckConstraint("seat_cap BETWEEN 1 AND 100000", name=op.f("ck_programs_seat_cap")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_programs_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_programs"),
        sa.UniqueConstraint("slug", name="uq_programs_slug"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_programs_workspace_id_id"),
    )
    op.create_table(
        "receipts",
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("request_key", sa.Text(collation="C"), nullable=False),
        sa.Column("scope_id", sa.Uuid(), nullable=False),
        sa.Column(
            "realm",
            sa.Enum("public", "staff", name="realm", native_enum=False, create_constraint=True, length=40),
            nullable=False,
        ),
        sa.Column("binding", sa.LargeBinary(), nullable=False),
        sa.Column("result_id", sa.Uuid(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_receipts_workspaces"),
        sa.PrimaryKeyConstraint("workspace_id", "request_key", "scope_id", "realm", name="pk_receipts"),
    )
    op.create_table(
        "sessions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column(
            "side",
            sa.Enum("site", "office", name="side", native_enum=False, create_constraint=True, length=40),
            nullable=False,
        ),
        sa.Column("parent_id", sa.Uuid(), nullable=True),
        sa.Column("token_digest", sa.LargeBinary(), nullable=False),
        sa.Column("signed_in_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("(side = 'office') = (parent_id IS NOT NULL)", name=op.f("ck_sessions_parent")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_sessions_accounts"),
        sa.ForeignKeyConstraint(["parent_id"], ["sessions.id"], name="fk_sessions_sessions", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_sessions"),
        sa.UniqueConstraint("token_digest", name="uq_sessions_token_digest"),
    )
    op.create_index("ix_sessions_account_id", "sessions", ["account_id"])
    op.create_index("ix_sessions_expires_at", "sessions", ["expires_at"])
    op.create_index("ix_sessions_parent_id", "sessions", ["parent_id"])
    op.create_table(
        "assets",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("program_id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 200 AND name ~ '^[^/\\\\]+$'", name=op.f("ck_assets_name")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "program_id"], ["programs.workspace_id", "programs.id"], name="fk_assets_programs"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_assets"),
    )
    op.create_index("ix_assets_program_id", "assets", ["program_id"])
    op.create_table(
        "contents",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("program_id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("char_length(body) BETWEEN 1 AND 20000", name=op.f("ck_contents_body")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "program_id"], ["programs.workspace_id", "programs.id"], name="fk_contents_programs"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_contents"),
        sa.UniqueConstraint("program_id", name="uq_contents_program_id"),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=True), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "kind",
            sa.Enum(
                "workspace_created",
                "workspace_changed",
                "member_added",
                "member_joined",
                "member_role_changed",
                "member_removed",
                "member_expired",
                "member_mail_changed",
                "test_mail_queued",
                "mail_retried",
                "program_created",
                "program_changed",
                "notice_published",
                "content_updated",
                "asset_added",
                "asset_removed",
                "signup",
                "rejoined",
                "selected",
                "declined",
                "reinstated",
                "withdrawn",
                "invite_issued",
                "delivery_recorded",
                "invite_revoked",
                "invite_expired",
                "redeemed",
                "grant_revoked",
                "form_created",
                "form_changed",
                "intake",
                "lead_assigned",
                "stage_changed",
                "note_added",
                "follow_up_set",
                "follow_up_cleared",
                "lead_redacted",
                "contact_corrected",
                "contact_redacted",
                name="eventkind",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column(
            "actor_kind",
            sa.Enum(
                "staff",
                "recipient",
                "public",
                "system",
                "operator",
                name="actorkind",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("account_id", sa.Uuid(), nullable=True),
        sa.Column("member_id", sa.Uuid(), nullable=True),
        sa.Column("subject_id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=True),
        sa.Column("program_id", sa.Uuid(), nullable=True),
        sa.Column("details", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.CheckConstraint(
            "jsonb_typeof(details) = 'object' AND pg_column_size(details) <= 512", name=op.f("ck_events_details")
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "member_id"], ["members.workspace_id", "members.id"], name="fk_events_members"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_events_people"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "program_id"], ["programs.workspace_id", "programs.id"], name="fk_events_programs"
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_events_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_events"),
    )
    op.create_index(
        "ix_events_person_id_created_at_id",
        "events",
        ["person_id", "created_at", "id"],
        postgresql_where="person_id IS NOT NULL",
    )
    op.create_index("ix_events_subject_id_created_at_id", "events", ["subject_id", "created_at", "id"])
    op.create_index("ix_events_workspace_id_created_at_id", "events", ["workspace_id", "created_at", "id"])
    op.create_table(
        "forms",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("slug", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("notice_text", sa.Text(), nullable=False),
        sa.Column("notice_version", sa.Integer(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("hourly_cap", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("extra_fields", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("round_robin", sa.Boolean(), nullable=False),
        sa.Column("last_turn_id", sa.Uuid(), nullable=True),
        sa.Column("counted_hour", sa.DateTime(timezone=True), nullable=True),
        sa.Column("hour_count", sa.Integer(), nullable=False),
        sa.Column("embed_origins", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("thank_you_text", sa.Text(), nullable=True),
        sa.Column("redirect_url", sa.Text(), nullable=True),
        sa.Column("track_source", sa.Boolean(), nullable=False),
        sa.Column(
            "bot_check",
            sa.Enum(
                "off",
                "honeypot",
                "altcha",
                "turnstile",
                name="botcheck",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.CheckConstraint("char_length(slug) BETWEEN 3 AND 60 AND slug ~ '^[a-z0-9-]+$'", name=op.f("ck_forms_slug")),
        sa.CheckConstraint("char_length(description) BETWEEN 0 AND 500", name=op.f("ck_forms_description")),
        sa.CheckConstraint("char_length(notice_text) BETWEEN 20 AND 2000", name=op.f("ck_forms_notice_text")),
        sa.CheckConstraint("char_length(redirect_url) BETWEEN 1 AND 500", name=op.f("ck_forms_redirect_url")),
        sa.CheckConstraint("char_length(thank_you_text) BETWEEN 1 AND 1000", name=op.f("ck_forms_thank_you_text")),
        sa.CheckConstraint("char_length(title) BETWEEN 1 AND 120", name=op.f("ck_forms_title")),
        sa.CheckConstraint("hourly_cap BETWEEN 1 AND 10000", name=op.f("ck_forms_hourly_cap")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "last_turn_id"], ["members.workspace_id", "members.id"], name="fk_forms_members"
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_forms_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_forms"),
        sa.UniqueConstraint("slug", name="uq_forms_slug"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_forms_workspace_id_id"),
    )
    op.create_table(
        "handovers",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("code_digest", sa.LargeBinary(), nullable=False),
        sa.Column("browser_digest", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["session_id"], ["sessions.id"], name="fk_handovers_sessions", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_handovers"),
        sa.UniqueConstraint("code_digest", name="uq_handovers_code_digest"),
    )
    op.create_index("ix_handovers_session_id", "handovers", ["session_id"])
    op.create_table(
        "leads",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("assignee_id", sa.Uuid(), nullable=True),
        sa.Column(
            "stage",
            sa.Enum(
                "new",
                "qualified",
                "contacted",
                "proposal",
                "won",
                "lost",
                name="stage",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("inquiry_count", sa.Integer(), nullable=False),
        sa.Column("follow_up_on", sa.Date(), nullable=True),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("redacted_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("(stage IN ('won', 'lost')) = (closed_at IS NOT NULL)", name=op.f("ck_leads_closed")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "assignee_id"], ["members.workspace_id", "members.id"], name="fk_leads_members"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_leads_people"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_leads"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_leads_workspace_id_id"),
        sa.UniqueConstraint("workspace_id", "person_id", "id", name="uq_leads_workspace_id_person_id_id"),
    )
    op.create_index(
        "ix_leads_workspace_id_assignee_id_created_at_id", "leads", ["workspace_id", "assignee_id", "created_at", "id"]
    )
    op.create_index("ix_leads_workspace_id_created_at_id", "leads", ["workspace_id", "created_at", "id"])
    op.create_index(
        "ix_leads_workspace_id_follow_up_on",
        "leads",
        ["workspace_id", "follow_up_on"],
        postgresql_where="follow_up_on IS NOT NULL",
    )
    op.create_index("ix_leads_workspace_id_stage_created_at_id", "leads", ["workspace_id", "stage", "created_at", "id"])
    op.create_index("uq_leads_open", "leads", ["person_id"], unique=True, postgresql_where="closed_at IS NULL")
    op.create_table(
        "messages",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "kind",
            sa.Enum(
                "sign_in",
                "staff_welcome",
                "test",
                "invitation",
                "lead_news",
                name="messagekind",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("about_id", sa.Uuid(), nullable=True),
        sa.Column("person_id", sa.Uuid(), nullable=True),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("sender_name", sa.Text(), nullable=False),
        sa.Column("reply_to", sa.Text(), nullable=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("sealed_body", sa.LargeBinary(), nullable=True),
        sa.Column(
            "state",
            sa.Enum(
                "not_requested",
                "blocked",
                "ready",
                "sending",
                "unknown",
                "accepted",
                "delayed",
                "delivered",
                "bounced",
                "rejected",
                name="messagestate",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("state_changed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("next_attempt_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column(
            "problem",
            sa.Enum(
                "unreachable",
                "insecure",
                "login_refused",
                "deferred",
                "refused",
                "answer_lost",
                "worker_died",
                "no_longer_needed",
                "key_changed",
                name="mailproblem",
                native_enum=False,
                length=40,
            ),
            nullable=True,
        ),
        sa.Column("transport", sa.Text(), nullable=True),
        sa.CheckConstraint("(kind = 'sign_in') = (workspace_id IS NULL)", name=op.f("ck_messages_owner")),
        sa.CheckConstraint("sealed_body IS NULL OR state IN ('ready', 'sending')", name=op.f("ck_messages_wiped")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_messages_people"
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_messages_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_messages"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_messages_workspace_id_id"),
    )
    op.create_index("ix_messages_person_id", "messages", ["person_id"], postgresql_where="person_id IS NOT NULL")
    op.create_index("ix_messages_sending", "messages", ["state_changed_at"], postgresql_where="state = 'sending'")
    op.create_index("ix_messages_workspace_id_created_at_id", "messages", ["workspace_id", "created_at", "id"])
    op.create_table(
        "notices",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("program_id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("contact_text", sa.Text(), nullable=False),
        sa.Column("retention_text", sa.Text(), nullable=False),
        sa.CheckConstraint("char_length(contact_text) BETWEEN 1 AND 2000", name=op.f("ck_notices_contact_text")),
        sa.CheckConstraint("char_length(purpose) BETWEEN 1 AND 1000", name=op.f("ck_notices_purpose")),
        sa.CheckConstraint("char_length(retention_text) BETWEEN 1 AND 1000", name=op.f("ck_notices_retention_text")),
        sa.CheckConstraint("version BETWEEN 1 AND 2147483647", name=op.f("ck_notices_version")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "program_id"], ["programs.workspace_id", "programs.id"], name="fk_notices_programs"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_notices"),
        sa.UniqueConstraint("workspace_id", "program_id", "version", name="uq_notices_workspace_id_program_id_version"),
    )
    op.create_table(
        "entries",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("program_id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("email_key", sa.Text(collation="C"), nullable=False),
        sa.Column("notice_version", sa.Integer(), nullable=False),
        sa.Column("permission_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "state",
            sa.Enum(
                "waiting",
                "selected",
                "invited",
                "active",
                "declined",
                "withdrawn",
                "revoked",
                name="entrystate",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("queued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("attribution", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.CheckConstraint("char_length(email) BETWEEN 3 AND 254", name=op.f("ck_entries_email")),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_entries_email_key")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_entries_people"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "program_id", "notice_version"],
            ["notices.workspace_id", "notices.program_id", "notices.version"],
            name="fk_entries_notices",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_entries"),
        sa.UniqueConstraint("email_key", "program_id", name="uq_entries_email_key_program_id"),
        sa.UniqueConstraint("workspace_id", "program_id", "id", name="uq_entries_workspace_id_program_id_id"),
    )
    op.create_index("ix_entries_person_id", "entries", ["person_id"])
    op.create_index("ix_entries_program_id_state_queued_at_id", "entries", ["program_id", "state", "queued_at", "id"])
    op.create_index("ix_entries_workspace_id_queued_at_id", "entries", ["workspace_id", "queued_at", "id"])
    op.create_table(
        "inquiries",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("lead_id", sa.Uuid(), nullable=False),
        sa.Column("form_id", sa.Uuid(), nullable=True),
        sa.Column("form_title", sa.Text(), nullable=True),
        sa.Column("notice_version", sa.Integer(), nullable=True),
        sa.Column("notice_text", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("question", sa.Text(), nullable=True),
        sa.Column("answers", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("attribution", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
        sa.Column("redacted_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            "(redacted_at IS NULL) = (question IS NOT NULL AND name IS NOT NULL)", name=op.f("ck_inquiries_whole")
        ),
        sa.CheckConstraint("char_length(email) BETWEEN 3 AND 254", name=op.f("ck_inquiries_email")),
        sa.CheckConstraint("char_length(form_title) BETWEEN 1 AND 120", name=op.f("ck_inquiries_form_title")),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 120", name=op.f("ck_inquiries_name")),
        sa.CheckConstraint("char_length(notice_text) BETWEEN 20 AND 2000", name=op.f("ck_inquiries_notice_text")),
        sa.CheckConstraint("char_length(question) BETWEEN 1 AND 2000", name=op.f("ck_inquiries_question")),
        sa.CheckConstraint(
            "num_nonnulls(form_id, form_title, notice_version, notice_text) IN (0, 4)",
            name=op.f("ck_inquiries_snapshot"),
        ),
        sa.CheckConstraint(
            "redacted_at IS NULL OR num_nonnulls(name, email, question, answers, attribution) = 0",
            name=op.f("ck_inquiries_redacted"),
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "form_id"], ["forms.workspace_id", "forms.id"], name="fk_inquiries_forms"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id", "lead_id"],
            ["leads.workspace_id", "leads.person_id", "leads.id"],
            name="fk_inquiries_leads",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_inquiries"),
    )
    op.create_index("ix_inquiries_lead_id_created_at_id", "inquiries", ["lead_id", "created_at", "id"])
    op.create_table(
        "notes",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("lead_id", sa.Uuid(), nullable=False),
        sa.Column("author_id", sa.Uuid(), nullable=False),
        sa.Column("body", sa.Text(), nullable=True),
        sa.Column("redacted_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("(redacted_at IS NULL) = (body IS NOT NULL)", name=op.f("ck_notes_redacted")),
        sa.CheckConstraint("char_length(body) BETWEEN 1 AND 2000", name=op.f("ck_notes_body")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "author_id"], ["members.workspace_id", "members.id"], name="fk_notes_members"
        ),
        sa.ForeignKeyConstraint(["workspace_id", "lead_id"], ["leads.workspace_id", "leads.id"], name="fk_notes_leads"),
        sa.PrimaryKeyConstraint("id", name="pk_notes"),
    )
    op.create_index("ix_notes_lead_id_created_at_id", "notes", ["lead_id", "created_at", "id"])
    op.create_table(
        "invitations",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("program_id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("entry_id", sa.Uuid(), nullable=False),
        sa.Column("code_digest", sa.LargeBinary(), nullable=False),
        sa.Column(
            "state",
            sa.Enum(
                "issued",
                "redeemed",
                "revoked",
                "expired",
                name="invitationstate",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("message_id", sa.Uuid(), nullable=True),
        sa.Column("delivery_recorded_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("delivery_channel", sa.Text(), nullable=True),
        sa.Column("delivery_reference", sa.Text(), nullable=True),
        sa.CheckConstraint("(state = 'issued') = (ended_at IS NULL)", name=op.f("ck_invitations_ended")),
        sa.CheckConstraint(
            "state <> 'redeemed' OR delivery_recorded_at IS NOT NULL", name=op.f("ck_invitations_sent_first")
        ),
        sa.CheckConstraint(
            "(delivery_recorded_at IS NULL) = (delivery_channel IS NULL)", name=op.f("ck_invitations_recorded")
        ),
        sa.CheckConstraint(
            "char_length(delivery_channel) BETWEEN 1 AND 80", name=op.f("ck_invitations_delivery_channel")
        ),
        sa.CheckConstraint(
            "char_length(delivery_reference) BETWEEN 1 AND 160", name=op.f("ck_invitations_delivery_reference")
        ),
        sa.CheckConstraint(
            "delivery_reference IS NULL OR delivery_channel IS NOT NULL", name=op.f("ck_invitations_referenced")
        ),
        sa.CheckConstraint("expires_at > created_at", name=op.f("ck_invitations_lifetime")),
        sa.CheckConstraint("octet_length(code_digest) = 32", name=op.f("ck_invitations_code_digest")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "message_id"],
            ["messages.workspace_id", "messages.id"],
            name="fk_invitations_messages",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "program_id", "entry_id"],
            ["entries.workspace_id", "entries.program_id", "entries.id"],
            name="fk_invitations_entries",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_invitations"),
        sa.UniqueConstraint("code_digest", name="uq_invitations_code_digest"),
        sa.UniqueConstraint(
            "workspace_id", "program_id", "entry_id", "id", name="uq_invitations_workspace_id_program_id_entry_id_id"
        ),
    )
    op.create_index(
        "ix_invitations_seats", "invitations", ["program_id", "expires_at"], postgresql_where="state = 'issued'"
    )
    op.create_index("ix_invitations_workspace_id_created_at_id", "invitations", ["workspace_id", "created_at", "id"])
    op.create_index(
        "uq_invitations_issued", "invitations", ["entry_id"], unique=True, postgresql_where="state = 'issued'"
    )
    op.create_table(
        "grants",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("program_id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("entry_id", sa.Uuid(), nullable=False),
        sa.Column("invitation_id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_grants_accounts"),
        sa.ForeignKeyConstraint(
            ["workspace_id", "program_id", "entry_id", "invitation_id"],
            ["invitations.workspace_id", "invitations.program_id", "invitations.entry_id", "invitations.id"],
            name="fk_grants_invitations",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_grants"),
        sa.UniqueConstraint("entry_id", name="uq_grants_entry_id"),
        sa.UniqueConstraint("program_id", "account_id", name="uq_grants_program_id_account_id"),
    )
    op.create_index("ix_grants_workspace_id_created_at_id", "grants", ["workspace_id", "created_at", "id"])
    op.create_foreign_key(
        "fk_programs_notices",
        "programs",
        "notices",
        ["workspace_id", "id", "notice_version"],
        ["workspace_id", "program_id", "version"],
        deferrable=True,
        initially="DEFERRED",
    )
