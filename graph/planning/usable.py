"""The databases that one turn may ask."""

from ...core import UnavailableError
from ...core.trace import told, warn
from ...tools.attached import SOURCES
from ...tools.database import Database
from ..resources import Parts
from ..state import Turn


def usable_databases(turn: Turn, parts: Parts) -> tuple[list[Database], bool]:
    """Those that answer, and whether one is down. Rows cannot be filtered, so a filter leaves them out."""
    is_chosen = turn["strategy"] == "multi_backend_agent"
    if not is_chosen and (turn["strategy"] or turn["search_only"] or turn["filters"]):
        return [], False
    usable, problems = [], []
    for source in SOURCES:
        try:
            if parts.databases.may_read(source, turn["groups"]) and (database := parts.databases.get(source)):
                database.schema()
                usable.append(database)
        except UnavailableError as error:
            problems.append(error)
    if problems and not usable and not parts.documents(turn):
        raise problems[0]
    for problem in problems:
        warn(f"{told(problem)} The question was answered without it.")
    if usable and turn["filters"]:
        warn("Filters apply to the documents, and not to the SQL database or the graph.")
    return usable, bool(problems)
