from contextlib import contextmanager

import sqlalchemy as sa


@contextmanager
def counting_queries(world):
    statements = []

    def note(connection, cursor, statement, *rest):
        statements.append(statement)

    sa.event.listen(world.foyer.engine, "before_cursor_execute", note)
    try:
        yield statements
    finally:
        sa.event.remove(world.foyer.engine, "before_cursor_execute", note)
