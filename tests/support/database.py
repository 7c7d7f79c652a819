"""A real PostgreSQL for each test process, a fresh database for each test, and a clock that tests can move."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import psycopg

from config.database import connection_options, create_engine, migrate
from config.postgres.server import _OPTIONS, EmbeddedPostgres
from config.settings import default_cache_dir

# These shadow the built-in functions through the search path, so the product has no hook for tests.
MOVABLE_CLOCK = """
CREATE SCHEMA clock;
CREATE TABLE clock.shift AS SELECT interval '0' AS amount;
CREATE FUNCTION clock.clock_timestamp() RETURNS timestamptz LANGUAGE plpgsql VOLATILE AS
    'BEGIN RETURN pg_catalog.clock_timestamp() + (SELECT amount FROM clock.shift); END';
CREATE FUNCTION clock.now() RETURNS timestamptz LANGUAGE sql STABLE AS
    'SELECT pg_catalog.now() + amount FROM clock.shift';
GRANT USAGE ON SCHEMA clock TO PUBLIC;
GRANT SELECT ON clock.shift TO PUBLIC;
"""


class Cluster:
    """Its databases belong to `foyer`, who is no superuser and may not create roles."""

    def __init__(self, server):
        self.server = server

    def url(self, database):
        return self.server.url(database=database)

    def as_superuser(self, *statements):
        with psycopg.connect(self.server.url("postgres", "postgres"), autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def recreate(self, database, template="template0"):
        self.as_superuser(
            f"DROP DATABASE IF EXISTS {database} (FORCE)", f"CREATE DATABASE {database} OWNER foyer TEMPLATE {template}"
        )
        return self.url(database)

    @contextmanager
    def engine(self, database):
        engine = create_engine(connection_options(self.url(database), prepare=False))
        try:
            yield engine
        finally:
            engine.dispose()


@contextmanager
def running_cluster(folder):
    server = EmbeddedPostgres(folder, default_cache_dir())
    cluster = Cluster(server)
    with server.running():
        cluster.as_superuser("ALTER SYSTEM SET max_connections = 260")
    with ExitStack() as stack:
        # Copying a database for each test would otherwise wait for the disk. Tests of crashes start their own servers.
        with patch.dict(_OPTIONS, fsync="off"):
            stack.enter_context(server.running())
        cluster.recreate("migrated")
        with cluster.engine("migrated") as engine:
            migrate(engine)
        with psycopg.connect(cluster.url("migrated")) as connection:
            connection.execute(MOVABLE_CLOCK)
        cluster.as_superuser("ALTER ROLE foyer SET search_path = public, clock, pg_catalog")
        yield cluster
