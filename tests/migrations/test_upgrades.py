"""What an earlier Foyer stored opens whole in this one."""

from uuid import uuid4

import psycopg
from alembic import command
from alembic.config import Config

from config.database import migrate
from services import booking
from services.mail.delivery import deliver
from services.transaction import run
from tests.support.processes import read_mail


def schema_at(cluster, revision):
    url = cluster.recreate("earlier")
    with cluster.engine("earlier") as engine, engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "migrations:.")
        command.upgrade(config, revision)
    return url


def test_a_workspace_from_before_booking_gets_a_policy_and_a_resource_and_its_waiting_mail_goes(cluster, configured):
    url, workspace, message = schema_at(cluster, "0003"), uuid4(), uuid4()
    with psycopg.connect(url) as old:
        old.execute(
            "INSERT INTO workspaces (id, created_at, slug, name, active, ignore_email_case, revision, colour, "
            "time_zone,"
            " lead_mails, follow_ups) VALUES (%s, now(), 'old', 'Old', true, false, 1, '#000000', 'Asia/Tokyo', "
            "false, false)",
            [workspace],
        )
        old.execute(
            "INSERT INTO messages (id, workspace_id, created_at, kind, recipient, sender, sender_name, subject, body,"
            " state, state_changed_at, attempts) VALUES (%s, %s, now(), 'test', 'a@example.com', "
            "'b@example.com', 'Old',"
            " 'Waiting', 'Text', 'ready', now(), 0)",
            [message, workspace],
        )
    world = configured(database_url=url)
    migrate(world.foyer.engine)
    zone, [resource] = run(world.foyer, workspace, lambda tx: (booking.business_zone(tx), booking.all_resources(tx)))
    assert (zone.key, resource.is_default, world.value("SELECT max_advance_days FROM workspaces")) == (
        "Asia/Tokyo",
        True,
        60,
    )
    deliver(world.foyer, workspace, message)
    assert [mail["Subject"] for mail in read_mail(world.foyer.mail.folder)] == ["Waiting"]
