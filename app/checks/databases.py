"""Check the SQL database, the graph and the saved queries."""

from collections.abc import Iterator
from functools import partial

from ...core import Settings
from ...core.evidence import DatabaseSource
from ...core.trace import warn
from ...tools.lookups.saved import saved_for
from ...tools.opening import Databases
from .findings import Finding, attempt


def check_databases(settings: Settings) -> Iterator[Finding]:
    databases = Databases(settings)
    if settings.sql_url or any(saved.sql for saved in settings.queries):
        yield attempt("SQL database", partial(_check, databases, "sql"))
    if settings.graph_url or databases.get("graph") or any(saved.cypher for saved in settings.queries):
        yield attempt("graph", partial(_check, databases, "graph"))


def _check(databases: Databases, source: DatabaseSource) -> str:
    database = databases.require(source, databases.groups_of(source))
    schema = database.read_schema()  # the cached one would hide a server that is down
    if not schema.tables:
        warn("It holds nothing that Lastro may read.")
    saved_for(database)  # raises if a saved query is wrong
    return f"{database.name} answers. {'Tables' if source == 'sql' else 'Labels'}: {len(schema.tables):,}."
