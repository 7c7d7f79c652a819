"""The tables of the client portal."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "installation",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("store_marked_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_installation"),
    )
    op.create_index("uq_installation_one", "installation", [sa.literal_column("(true)")], unique=True)
    op.create_table(
        "organizations",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 120", name=op.f("ck_organizations_name")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="fk_organizations_workspaces"),
        sa.PrimaryKeyConstraint("id", name="pk_organizations"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_organizations_workspace_id_id"),
    )
    op.create_index(
        "ix_organizations_workspace_id_created_at_id", "organizations", ["workspace_id", "created_at", "id"]
    )
    op.create_table(
        "clients",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("org_id", sa.Uuid(), nullable=False),
        sa.Column("person_id", sa.Uuid(), nullable=False),
        sa.Column("account_id", sa.Uuid(), nullable=True),
        sa.Column("bind_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("email_key", sa.Text(collation="C"), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.CheckConstraint("(account_id IS NULL) = (bind_until IS NOT NULL)", name=op.f("ck_clients_bound")),
        sa.CheckConstraint("char_length(email) BETWEEN 3 AND 254", name=op.f("ck_clients_email")),
        sa.CheckConstraint("char_length(email_key) BETWEEN 3 AND 254", name=op.f("ck_clients_email_key")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_clients_accounts"),
        sa.ForeignKeyConstraint(
            ["workspace_id", "org_id"],
            ["organizations.workspace_id", "organizations.id"],
            name="fk_clients_organizations",
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_clients_people"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_clients"),
        sa.UniqueConstraint("account_id", "org_id", name="uq_clients_account_id_org_id"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_clients_workspace_id_id"),
    )
    op.create_index("ix_clients_org_id", "clients", ["org_id"])
    op.create_index("ix_clients_person_id", "clients", ["person_id"])
    op.create_index(
        "uq_clients_unbound", "clients", ["email_key", "org_id"], unique=True, postgresql_where="account_id IS NULL"
    )
    op.create_table(
        "projects",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("org_id", sa.Uuid(), nullable=False),
        sa.Column("lead_id", sa.Uuid(), nullable=True),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column(
            "status",
            sa.Enum(
                "planned",
                "active",
                "waiting",
                "completed",
                name="projectstatus",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("char_length(summary) BETWEEN 0 AND 2000", name=op.f("ck_projects_summary")),
        sa.CheckConstraint("char_length(title) BETWEEN 1 AND 160", name=op.f("ck_projects_title")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "lead_id"], ["leads.workspace_id", "leads.id"], name="fk_projects_leads"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "org_id"],
            ["organizations.workspace_id", "organizations.id"],
            name="fk_projects_organizations",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
        sa.UniqueConstraint("lead_id", name="uq_projects_lead_id"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_projects_workspace_id_id"),
        sa.UniqueConstraint("workspace_id", "org_id", "id", name="uq_projects_workspace_id_org_id_id"),
    )
    op.create_index("ix_projects_workspace_id_created_at_id", "projects", ["workspace_id", "created_at", "id"])
    op.create_table(
        "file_requests",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("project_id", sa.Uuid(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=True),
        sa.Column("answers_waiting", sa.Integer(), nullable=False),
        sa.Column(
            "outcome",
            sa.Enum(
                "fulfilled", "withdrawn", name="requestoutcome", native_enum=False, create_constraint=True, length=40
            ),
            nullable=True,
        ),
        sa.CheckConstraint("answers_waiting >= 0", name=op.f("ck_file_requests_answers")),
        sa.CheckConstraint("char_length(folder) BETWEEN 1 AND 80", name=op.f("ck_file_requests_folder")),
        sa.CheckConstraint("char_length(note) BETWEEN 0 AND 1000", name=op.f("ck_file_requests_note")),
        sa.CheckConstraint("char_length(title) BETWEEN 1 AND 160", name=op.f("ck_file_requests_title")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "project_id"], ["projects.workspace_id", "projects.id"], name="fk_file_requests_projects"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_file_requests"),
        sa.UniqueConstraint("workspace_id", "project_id", "id", name="uq_file_requests_workspace_id_project_id_id"),
    )
    op.create_index(
        "ix_file_requests_workspace_id_created_at_id", "file_requests", ["workspace_id", "created_at", "id"]
    )
    op.create_table(
        "status_updates",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("project_id", sa.Uuid(), nullable=False),
        sa.Column("member_id", sa.Uuid(), nullable=False),
        sa.Column("from_status", sa.String(40), nullable=True),
        sa.Column(
            "to_status",
            sa.Enum(
                "planned",
                "active",
                "waiting",
                "completed",
                name="projectstatus",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("note", sa.Text(), nullable=False),
        sa.CheckConstraint("char_length(note) BETWEEN 0 AND 1000", name=op.f("ck_status_updates_note")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "member_id"], ["members.workspace_id", "members.id"], name="fk_status_updates_members"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "project_id"], ["projects.workspace_id", "projects.id"], name="fk_status_updates_projects"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_status_updates"),
    )
    op.create_index("ix_status_updates_project_id_created_at_id", "status_updates", ["project_id", "created_at", "id"])
    op.create_table(
        "documents",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("org_id", sa.Uuid(), nullable=False),
        sa.Column("project_id", sa.Uuid(), nullable=False),
        sa.Column("request_id", sa.Uuid(), nullable=True),
        sa.Column("account_id", sa.Uuid(), nullable=False),
        sa.Column("client_id", sa.Uuid(), nullable=True),
        sa.Column("person_id", sa.Uuid(), nullable=True),
        sa.Column("member_id", sa.Uuid(), nullable=True),
        sa.Column("upload_key", sa.Text(collation="C"), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folder", sa.Text(), nullable=True),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("object_key", sa.Text(), nullable=False),
        sa.Column(
            "storage_state",
            sa.Enum(
                "uploading",
                "ready",
                "failed",
                "deleting",
                "deleted",
                name="storagestate",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("settled_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("settle_after", sa.DateTime(timezone=True), nullable=True),
        sa.Column("problem", sa.String(40), nullable=True),
        sa.Column(
            "visibility",
            sa.Enum(
                "owner_only",
                "pending",
                "shared",
                "rejected",
                "withdrawn",
                name="visibility",
                native_enum=False,
                create_constraint=True,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("reviewed_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("rejection_reason", sa.Text(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint("(storage_state = 'uploading') = (settled_at IS NULL)", name=op.f("ck_documents_settled")),
        sa.CheckConstraint(
            "(storage_state IN ('uploading', 'deleting')) = (settle_after IS NOT NULL)", name=op.f("ck_documents_open")
        ),
        sa.CheckConstraint(
            "storage_state NOT IN ('deleting', 'deleted') OR visibility = 'withdrawn'", name=op.f("ck_documents_hidden")
        ),
        sa.CheckConstraint("char_length(folder) BETWEEN 1 AND 80", name=op.f("ck_documents_folder")),
        sa.CheckConstraint("char_length(name) BETWEEN 1 AND 180", name=op.f("ck_documents_name")),
        sa.CheckConstraint(
            "char_length(rejection_reason) BETWEEN 1 AND 500", name=op.f("ck_documents_rejection_reason")
        ),
        sa.CheckConstraint("char_length(upload_key) BETWEEN 32 AND 80", name=op.f("ck_documents_upload_key")),
        sa.CheckConstraint("num_nonnulls(client_id, member_id) = 1", name=op.f("ck_documents_uploader")),
        sa.CheckConstraint("size BETWEEN 1 AND 104857600", name=op.f("ck_documents_size")),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_documents_accounts"),
        sa.ForeignKeyConstraint(
            ["workspace_id", "client_id"], ["clients.workspace_id", "clients.id"], name="fk_documents_clients"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "member_id"], ["members.workspace_id", "members.id"], name="fk_documents_members"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "org_id", "project_id"],
            ["projects.workspace_id", "projects.org_id", "projects.id"],
            name="fk_documents_projects",
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "person_id"], ["people.workspace_id", "people.id"], name="fk_documents_people"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "project_id", "request_id"],
            ["file_requests.workspace_id", "file_requests.project_id", "file_requests.id"],
            name="fk_documents_file_requests",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_documents"),
        sa.UniqueConstraint(
            "account_id", "project_id", "upload_key", name="uq_documents_account_id_project_id_upload_key"
        ),
        sa.UniqueConstraint("object_key", name="uq_documents_object_key"),
        sa.UniqueConstraint("workspace_id", "id", name="uq_documents_workspace_id_id"),
    )
    op.create_index("ix_documents_person_id", "documents", ["person_id"], postgresql_where="person_id IS NOT NULL")
    op.create_index("ix_documents_problem", "documents", ["workspace_id"], postgresql_where="problem IS NOT NULL")
    op.create_index("ix_documents_project_id_created_at_id", "documents", ["project_id", "created_at", "id"])
    op.create_index(
        "ix_documents_settle_after", "documents", ["settle_after"], postgresql_where="settle_after IS NOT NULL"
    )
    op.create_index("ix_documents_workspace_id_created_at_id", "documents", ["workspace_id", "created_at", "id"])
    op.create_index(
        "ix_documents_workspace_id_visibility_created_at_id",
        "documents",
        ["workspace_id", "visibility", "created_at", "id"],
    )
    op.create_table(
        "downloads",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("workspace_id", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("document_id", sa.Uuid(), nullable=False),
        sa.Column("client_id", sa.Uuid(), nullable=True),
        sa.Column("member_id", sa.Uuid(), nullable=True),
        sa.CheckConstraint("num_nonnulls(client_id, member_id) = 1", name=op.f("ck_downloads_reader")),
        sa.ForeignKeyConstraint(
            ["workspace_id", "client_id"], ["clients.workspace_id", "clients.id"], name="fk_downloads_clients"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "document_id"], ["documents.workspace_id", "documents.id"], name="fk_downloads_documents"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id", "member_id"], ["members.workspace_id", "members.id"], name="fk_downloads_members"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_downloads"),
    )
    op.create_index("ix_downloads_document_id_created_at_id", "downloads", ["document_id", "created_at", "id"])
    op.create_index("ix_downloads_workspace_id_created_at_id", "downloads", ["workspace_id", "created_at", "id"])
    op.add_column("members", sa.Column("wants_upload_mail", sa.Boolean(), server_default="false", nullable=False))
    op.add_column("workspaces", sa.Column("max_file_mib", sa.Integer(), server_default="5", nullable=False))
    op.add_column(
        "workspaces", sa.Column("extra_file_kinds", postgresql.ARRAY(sa.Text()), server_default="{}", nullable=False)
    )
    op.add_column(
        "workspaces", sa.Column("portal_mails", postgresql.ARRAY(sa.Text()), server_default="{}", nullable=False)
    )
    op.create_check_constraint("max_file_mib", "workspaces", "max_file_mib BETWEEN 1 AND 100")
