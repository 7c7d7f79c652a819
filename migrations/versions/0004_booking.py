"""The tables of booking, and what mail needs for reports, reissues and wording."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


ADDED_CHECKS = {
    "messages": {
        "addressed": "recipient IS NOT NULL OR state IN ('not_requested', 'blocked')",
        "reissued": "(revision = 1) = (predecessor_id IS NULL)",
    },
    "workspaces": {
        "booking_lead_minutes": "booking_lead_minutes BETWEEN 0 AND 10080",
        "max_advance_days": "max_advance_days BETWEEN 1 AND 365",
        "self_change_cutoff_minutes": "self_change_cutoff_minutes BETWEEN 0 AND 10080",
        "max_future_bookings": "max_future_bookings BETWEEN 1 AND 100",
        "reminder_hours": "reminder_hours BETWEEN 1 AND 168",
    },
}


def upgrade() -> None:
    # For the resource's id in the exclusion constraints. It is trusted, so the database's owner may create it.
    op.execute("CREATE EXTENSION IF NOT EXISTS btree_gist")
    op.create_table(
        "resources",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("shared_hours", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("feed_digest", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 100", name=op.f("ck_resources_name")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_resources_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_resources"),
        sa.UniqueConstraint("feed_digest", name="uq_resources_feed_digest"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_resources_workspace_id_id"),
    )
    op.create_index("uq_resources_default", "resources", ["workspace_id"], unique=True, postgresql_where="is_default")
    op.create_table(
        "services",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("duration_minutes", sa.Integer(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("place", sa.Text(), nullable=True),
        sa.Column("question", sa.Text(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 100", name=op.f("ck_services_name")),
        sa.CheckConstraint("char_length(place) BETWEEN 1 AND 500", name=op.f("ck_services_place")),
        sa.CheckConstraint("char_length(question) BETWEEN 1 AND 200", name=op.f("ck_services_question")),
        sa.CheckConstraint("duration_minutes BETWEEN 15 AND 240", name=op.f("ck_services_duration_minutes")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_services_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_services"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_services_workspace_id_id"),
    )
    op.create_table(
        "wordings",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("kind", sa.String(40), nullable=False),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("body", sa.Text(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("char_length(body) BETWEEN 1 AND 5000", name=op.f("ck_wordings_body")),
        sa.CheckConstraint("char_length(subject) BETWEEN 1 AND 200", name=op.f("ck_wordings_subject")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_wordings_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_wordings"),
        sa.UniqueConstraint("workspace_id", "kind", name="uq_wordings_workspace_id_kind"),
    )
    op.create_table(
        "customers",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=True),
        sa.Column("bind_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("email", sa.Text(), nullable=True),
        sa.Column("email_key", sa.Text(collation="C"), nullable=True),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("phone", sa.Text(), nullable=True),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("self_enrolled", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("(email IS NULL) = (email_key IS NULL)", name=op.f("ck_customers_address")),
        sa.CheckConstraint("account_id IS NULL OR bind_until IS NULL", name=op.f("ck_customers_bound")),
        sa.CheckConstraint("char_length(email) BETWEEN 3 AND 254", name=op.f("ck_customers_email")),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_customers_email_key")),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 120", name=op.f("ck_customers_name")),
        sa.CheckConstraint("char_length(phone) BETWEEN 1 AND 40", name=op.f("ck_customers_phone")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_customers_accounts"),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_customers_people"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_customers"),
        sa.UniqueConstraint("account_id", "workspace_id", name="uq_customers_account_id_workspace_id"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_customers_workspace_id_id"),
    )
    op.create_index("ix_customers_person_id", "customers", ["person_id"])
    op.create_index("ix_customers_workspace_id_created_at_id", "customers", ["workspace_id", "created_at", "id"])
    op.create_index("ix_customers_workspace_id_email_key", "customers", ["workspace_id", "email_key"])
    op.create_index(
        "uq_customers_unbound",
        "customers",
        ["email_key", "workspace_id"],
        unique=True,
        postgresql_where="account_id IS NULL",
    )
    op.create_table(
        "days_off",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("resource_id", sa.Uuid(), nullable=True),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=False),
        sa.CheckConstraint("char_length(label) BETWEEN 1 AND 100", name=op.f("ck_days_off_label")),
        sa.CheckConstraint("first_day <= last_day", name=op.f("ck_days_off_order")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "resource_id"], ["resources.workspace_id", "resources.id"], name="fk_days_off_resources"
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_days_off_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_days_off"),
    )
    op.create_index("ix_days_off_workspace_id_last_day", "days_off", ["workspace_id", "last_day"])
    op.create_table(
        "weekly_hours",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("service_id", sa.Uuid(), nullable=False),
        sa.Column("resource_id", sa.Uuid(), nullable=False),
        sa.Column("weekdays", postgresql.ARRAY(sa.SmallInteger()), nullable=False),
        sa.Column("opens", sa.Time(), nullable=False),
        sa.Column("closes", sa.Time(), nullable=False),
        sa.Column("break_from", sa.Time(), nullable=True),
        sa.Column("break_until", sa.Time(), nullable=True),
        sa.Column("buffer_minutes", sa.Integer(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=True),
        sa.Column("filled_until", sa.Date(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("(break_from IS NULL) = (break_until IS NULL)", name=op.f("ck_weekly_hours_break")),
        sa.CheckConstraint("buffer_minutes BETWEEN 0 AND 240", name=op.f("ck_weekly_hours_buffer_minutes")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "resource_id"],
            ["resources.workspace_id", "resources.id"],
            name="fk_weekly_hours_resources",
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "service_id"], ["services.workspace_id", "services.id"], name="fk_weekly_hours_services"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_weekly_hours"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_weekly_hours_workspace_id_id"),
    )
    op.create_table(
        "mail_reports",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("event_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=True),
        sa.Column("provider_id", sa.Text(), nullable=True),
        sa.Column("recipient", sa.Text(), nullable=True),
        sa.Column("tag", sa.Uuid(), nullable=True),
        sa.Column("occurred_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("message_id", sa.Uuid(), nullable=True),
        sa.Column(
            "state",
            sa.Enum(
                "pending", "processed", "hold", name="reportstate", native_enum=False, create_constraint=True, length=40
            ),
            nullable=False,
        ),
        sa.CheckConstraint(
            "char_length(provider_id) BETWEEN 1 AND 100 AND provider_id ~ '^[A-Za-z0-9_-]+$'",
            name=op.f("ck_mail_reports_provider_id"),
        ),
        sa.CheckConstraint(
            "state = 'hold' OR num_nulls(message_id, provider_id, occurred_at) = 0",
            name=op.f("ck_mail_reports_matched"),
        ),
        sa.CheckConstraint("char_length(recipient) BETWEEN 3 AND 254", name=op.f("ck_mail_reports_recipient")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "message_id"], ["messages.workspace_id", "messages.id"], name="fk_mail_reports_messages"
        ),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_mail_reports_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_mail_reports"),
        sa.UniqueConstraint("event_id", name="uq_mail_reports_event_id"),
    )
    op.create_index("ix_mail_reports_message_id", "mail_reports", ["message_id"])
    op.create_index("ix_mail_reports_workspace_id_created_at", "mail_reports", ["workspace_id", "created_at"])
    op.create_table(
        "slots",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("service_id", sa.Uuid(), nullable=False),
        sa.Column("resource_id", sa.Uuid(), nullable=False),
        sa.Column("hours_id", sa.Uuid(), nullable=True),
        sa.Column("starts_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("free_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("zone_id", sa.Text(), nullable=False),
        sa.Column("local_start_text", sa.Text(), nullable=False),
        sa.Column("service_name", sa.Text(), nullable=False),
        sa.Column("duration_minutes", sa.Integer(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column(
            "state",
            sa.Enum("open", "blocked", name="slotstate", native_enum=False, create_constraint=True, length=40),
            nullable=False,
        ),
        sa.Column("closure", sa.String(40), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        postgresql.ExcludeConstraint(
            (sa.column("resource_id"), "="),
            (sa.text("tstzrange(starts_at, ends_at)"), "&&"),
            where=sa.text("state = 'open' AND NOT shared"),
            using="gist",
            name="ex_slots_overlap",
        ),
        sa.CheckConstraint("state = 'open' OR closure IS NOT NULL", name=op.f("ck_slots_why_blocked")),
        sa.CheckConstraint("char_length(local_start_text) BETWEEN 1 AND 100", name=op.f("ck_slots_local_start_text")),
        sa.CheckConstraint("char_length(service_name) BETWEEN 1 AND 100", name=op.f("ck_slots_service_name")),
        sa.CheckConstraint("char_length(zone_id) BETWEEN 1 AND 64", name=op.f("ck_slots_zone_id")),
        sa.CheckConstraint("duration_minutes BETWEEN 15 AND 240", name=op.f("ck_slots_duration_minutes")),
        sa.CheckConstraint(
            "ends_at - starts_at = make_interval(mins => duration_minutes)", name=op.f("ck_slots_length")
        ),
        sa.CheckConstraint("free_at >= ends_at", name=op.f("ck_slots_buffer")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "hours_id"], ["weekly_hours.workspace_id", "weekly_hours.id"], name="fk_slots_weekly_hours"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "resource_id"], ["resources.workspace_id", "resources.id"], name="fk_slots_resources"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "service_id"], ["services.workspace_id", "services.id"], name="fk_slots_services"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_slots"),
        sa.UniqueConstraint(
            "workspace_id", "id", "resource_id", "starts_at", "free_at", "state", name="uq_slots_as_booked"
        ),
    )
    op.create_index("ix_slots_resource_id_starts_at", "slots", ["resource_id", "starts_at"])
    op.create_index("ix_slots_workspace_id_starts_at_id", "slots", ["workspace_id", "starts_at", "id"])
    op.create_index(
        "uq_slots_offered_once",
        "slots",
        ["service_id", "starts_at", "resource_id"],
        unique=True,
        postgresql_where="state = 'open'",
    )
    op.create_table(
        "stopped_addresses",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("email_key", sa.Text(collation="C"), nullable=False),
        sa.Column("cause", sa.String(40), nullable=False),
        sa.Column("message_id", sa.Uuid(), nullable=False),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_stopped_addresses_email_key")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "message_id"],
            ["messages.workspace_id", "messages.id"],
            name="fk_stopped_addresses_messages",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_stopped_addresses"),
        sa.UniqueConstraint("workspace_id", "email_key", name="uq_stopped_addresses_workspace_id_email_key"),
    )
    op.create_index(
        "ix_stopped_addresses_workspace_id_created_at_id", "stopped_addresses", ["workspace_id", "created_at", "id"]
    )
    op.create_table(
        "bookings",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("customer_id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("service_id", sa.Uuid(), nullable=False),
        sa.Column("resource_id", sa.Uuid(), nullable=False),
        sa.Column("slot_id", sa.Uuid(), nullable=False),
        sa.Column("starts_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("free_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "status",
            sa.Enum(
                "confirmed", "cancelled", name="bookingstatus", native_enum=False, create_constraint=True, length=40
            ),
            nullable=False,
        ),
        sa.Column(
            "slot_state",
            sa.String(length=40),
            sa.Computed("CASE WHEN status = 'confirmed' THEN 'open' END", persisted=True),
            nullable=True,
        ),
        sa.Column(
            "channel",
            sa.Enum("in_app", "email", name="noticechannel", native_enum=False, create_constraint=True, length=40),
            nullable=False,
        ),
        sa.Column("question", sa.Text(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column(
            "attendance",
            sa.Enum("attended", "no_show", name="attendance", native_enum=False, create_constraint=True, length=40),
            nullable=True,
        ),
        sa.Column("reminded", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("policy_revision", sa.BigInteger(), nullable=False),
        sa.Column("cutoff_minutes", sa.Integer(), nullable=False),
        sa.Column("deadline_at", sa.DateTime(timezone=True), nullable=False),
        postgresql.ExcludeConstraint(
            (sa.column("resource_id"), "="),
            (sa.text("tstzrange(starts_at, free_at)"), "&&"),
            where=sa.text("status = 'confirmed'"),
            using="gist",
            name="ex_bookings_overlap",
        ),
        sa.CheckConstraint("status = 'confirmed' OR attendance IS NULL", name=op.f("ck_bookings_attended")),
        sa.CheckConstraint("char_length(answer) BETWEEN 1 AND 1000", name=op.f("ck_bookings_answer")),
        sa.CheckConstraint("char_length(question) BETWEEN 1 AND 200", name=op.f("ck_bookings_question")),
        sa.CheckConstraint("cutoff_minutes BETWEEN 0 AND 10080", name=op.f("ck_bookings_cutoff_minutes")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "customer_id"], ["customers.workspace_id", "customers.id"], name="fk_bookings_customers"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_bookings_people"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "resource_id"], ["resources.workspace_id", "resources.id"], name="fk_bookings_resources"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "service_id"], ["services.workspace_id", "services.id"], name="fk_bookings_services"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "slot_id", "resource_id", "starts_at", "free_at", "slot_state"],
            ["slots.workspace_id", "slots.id", "slots.resource_id", "slots.starts_at", "slots.free_at", "slots.state"],
            name="fk_bookings_slots",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("id", name="pk_bookings"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_bookings_workspace_id_id"),
    )
    op.create_index("ix_bookings_customer_id_starts_at_id", "bookings", ["customer_id", "starts_at", "id"])
    op.create_index("ix_bookings_person_id", "bookings", ["person_id"])
    op.create_index("ix_bookings_resource_id_status_starts_at", "bookings", ["resource_id", "status", "starts_at"])
    op.create_index("ix_bookings_workspace_id_starts_at_id", "bookings", ["workspace_id", "starts_at", "id"])
    op.create_index("uq_bookings_slot", "bookings", ["slot_id"], unique=True, postgresql_where="status = 'confirmed'")
    op.create_table(
        "booking_changes",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("booking_id", sa.Uuid(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column(
            "action",
            sa.Enum(
                "book",
                "reschedule",
                "cancel",
                "owner_book",
                "owner_reschedule",
                "owner_cancel",
                name="bookingaction",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("member_id", sa.Uuid(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("old_slot", postgresql.JSONB(none_as_null=True), nullable=True),
        sa.Column("new_slot", postgresql.JSONB(none_as_null=True), nullable=True),
        sa.Column("policy_revision", sa.BigInteger(), nullable=False),
        sa.Column("cutoff_minutes", sa.Integer(), nullable=False),
        sa.Column("deadline_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "(new_slot IS NULL) = (action IN ('cancel', 'owner_cancel'))", name=op.f("ck_booking_changes_new_slot")
        ),
        sa.CheckConstraint(
            "(old_slot IS NULL) = (action IN ('book', 'owner_book'))", name=op.f("ck_booking_changes_old_slot")
        ),
        sa.CheckConstraint(
            "reason IS NOT NULL OR action NOT IN ('owner_reschedule', 'owner_cancel')",
            name=op.f("ck_booking_changes_why"),
        ),
        sa.CheckConstraint("char_length(reason) BETWEEN 1 AND 500", name=op.f("ck_booking_changes_reason")),
        sa.CheckConstraint("cutoff_minutes BETWEEN 0 AND 10080", name=op.f("ck_booking_changes_cutoff_minutes")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_booking_changes_accounts"),
        sa.ForeignKeyConstraint(
            ["workspace_id", "booking_id"],
            ["bookings.workspace_id", "bookings.id"],
            name="fk_booking_changes_bookings",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "member_id"], ["members.workspace_id", "members.id"], name="fk_booking_changes_members"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_booking_changes"),
        sa.UniqueConstraint("booking_id", "revision", name="uq_booking_changes_booking_id_revision"),
    )
    op.add_column("members", sa.Column("wants_booking_mail", sa.Boolean(), server_default="false", nullable=False))
    op.add_column("messages", sa.Column("revision", sa.Integer(), server_default="1", nullable=False))
    op.add_column("messages", sa.Column("predecessor_id", sa.Uuid(), nullable=True))
    op.add_column("messages", sa.Column("calendar", sa.Text(), nullable=True))
    op.add_column("messages", sa.Column("payload_sha256", sa.Text(), nullable=True))
    op.add_column("messages", sa.Column("first_attempt_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("messages", sa.Column("provider_id", sa.Text(), nullable=True))
    op.alter_column("messages", "recipient", existing_type=sa.TEXT(), nullable=True)
    op.create_index("ix_messages_about_id", "messages", ["about_id"])
    op.create_unique_constraint("uq_messages_predecessor_id", "messages", ["predecessor_id"])
    op.create_unique_constraint("uq_messages_provider_id", "messages", ["provider_id"])
    op.create_foreign_key(
        "fk_messages_messages", "messages", "messages", ["workspace_id", "predecessor_id"], ["workspace_id", "id"]
    )
    op.add_column("workspaces", sa.Column("policy_revision", sa.BigInteger(), server_default="1", nullable=False))
    op.add_column("workspaces", sa.Column("booking_lead_minutes", sa.Integer(), server_default="120", nullable=False))
    op.add_column("workspaces", sa.Column("max_advance_days", sa.Integer(), server_default="60", nullable=False))
    op.add_column(
        "workspaces", sa.Column("self_change_cutoff_minutes", sa.Integer(), server_default="1440", nullable=False)
    )
    op.add_column("workspaces", sa.Column("open_enrolment", sa.Boolean(), server_default="false", nullable=False))
    op.add_column("workspaces", sa.Column("max_future_bookings", sa.Integer(), server_default="2", nullable=False))
    op.add_column("workspaces", sa.Column("reminder_hours", sa.Integer(), nullable=True))
    for table, checks in ADDED_CHECKS.items():
        for name, condition in checks.items():
            op.create_check_constraint(name, table, condition)
    op.execute(
        "INSERT INTO resources (id, workspace_id, created_at, name, is_default, shared_hours, revision) "
        "SELECT gen_random_uuid(), id, created_at, 'Main calendar', true, false, 1 FROM workspaces"
    )
