"""Hide secrets, and the tables and columns that `sql_tables` and `sql_columns` leave out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...core import Settings
from ...core.errors import SettingsError
from ...core.trace import warn
from .catalog import Catalog, Relation
from .secret_columns import secret_columns


def restricted(catalog: Catalog, settings: Settings, grammar: str) -> Catalog:
    _check_names(catalog.relations, settings)
    pairs = zip(catalog.relations, secret_columns(catalog.relations, settings, grammar), strict=True)
    return replace(catalog, relations=[_restricted(*pair, settings) for pair in pairs])


def _restricted(relation: Relation, secrets: set[str], settings: Settings) -> Relation:
    is_listed = _matches(settings.sql_tables or ["*"], [relation.name, relation.full_name])
    if is_listed and relation.is_broken:
        warn(f"{relation.name} is left out, because the database cannot read it.")
    kept = [column for column in relation.columns if is_listed and column.name.lower() not in secrets]
    for table, patterns in settings.sql_columns.items():
        if _narrows(table, relation):
            kept = [column for column in kept if _matches(patterns, [column.name])]
    return replace(relation, columns=kept)


def _check_names(relations: list[Relation], settings: Settings) -> None:
    for pattern in settings.sql_tables:
        if not any(_matches([pattern], [relation.name, relation.full_name]) for relation in relations):
            warn(
                f"`sql_tables` lists {pattern!r}, which matches no table. "
                "Check its spelling, and write `schema.table` outside the default schema."
            )
    for table, patterns in settings.sql_columns.items():
        narrowed = [relation for relation in relations if _narrows(table, relation)]
        if not narrowed:  # a misspelled name would leave the real table wide open
            raise SettingsError(f"`sql_columns` names {table!r}, which matches no table. Fix or remove it.")
        names = [column.name for relation in narrowed for column in relation.columns]
        for pattern in patterns:
            if not _matches([pattern], names):
                warn(f"`sql_columns` lists {pattern!r}, which matches no column of {table!r}.")


def _narrows(pattern: str, relation: Relation) -> bool:
    """A bare name narrows the tables so named in every schema: in doubt, less is shown."""
    return _matches([pattern], [relation.bare_name, relation.full_name])


def _matches(patterns: Iterable[str], names: Sequence[str]) -> bool:
    """`*` is the only wildcard. A pattern's dot is spelled out, so `p*` does not mean `public.*`."""
    return any(
        re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name, re.IGNORECASE | re.DOTALL)
        for pattern in patterns
        for name in names
        if pattern == "*" or ("." in pattern) == ("." in name)
    )
