"""Find the columns that hold secrets and that the user has not listed by their exact names."""

from collections import defaultdict
from collections.abc import Iterable

from ...core import Settings
from ..secret_names import is_secret
from .catalog import Relation
from .views import ALL, secrets_in


def secret_columns(relations: list[Relation], settings: Settings, grammar: str) -> list[set[str]]:
    """For each relation, in lower case."""
    found = [_by_name(relation, settings) for relation in relations]
    columns = {each.bare_name.lower(): [name.lower() for name in each.all_columns] for each in relations}
    views = [(each, own) for each, own in zip(relations, found, strict=True) if each.definition]
    while views:  # a view may read another
        secrets = defaultdict[str, set[str]](set)
        for relation, own in zip(relations, found, strict=True):
            secrets[relation.bare_name.lower()] |= own
        changed = set()
        for view, own in views:
            if new := _shown_by(view, secrets_in(view, secrets, columns, grammar), settings) - own:
                own |= new
                changed.add(view.bare_name.lower())
        views = [
            (each, own)
            for each, own in zip(relations, found, strict=True)
            if any(name in each.definition.lower() for name in changed)
        ]
    return found


def _by_name(relation: Relation, settings: Settings) -> set[str]:
    place = "" if relation.in_default_namespace else relation.namespace
    is_listed = any(_names(relation, table) for table in (*settings.sql_tables, *settings.sql_columns))
    if (is_secret(relation.bare_name) or is_secret(place)) and not is_listed:
        return _lower(relation.all_columns)
    kinds = {column.name: column.kind for column in relation.columns}
    secrets = (name for name in relation.all_columns if is_secret(name, kinds.get(name, "text")))
    return _lower(secrets) - _listed(relation, settings)


def _shown_by(view: Relation, traced: set[str], settings: Settings) -> set[str]:
    harmless = _lower(column.name for column in view.columns if column.kind in ("date", "boolean"))
    return (_lower(view.all_columns) if ALL in traced else traced) - harmless - _listed(view, settings)


def _listed(relation: Relation, settings: Settings) -> set[str]:
    lists = (names for table, names in settings.sql_columns.items() if _names(relation, table))
    return _lower(name for names in lists for name in names)


def _names(relation: Relation, table: str) -> bool:
    return table.lower() in (relation.name.lower(), relation.full_name.lower())


def _lower(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}
