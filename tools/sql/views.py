"""Follow secrets into a view, whose columns may show them under other names."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from sqlglot import exp, parse_one
from sqlglot.optimizer.qualify import qualify

from ..secret_names import is_secret
from .catalog import Relation

ALL = "*"
Secrets = Mapping[str, set[str]]  # the secret columns of each table or alias, in lower case


def secrets_in(view: Relation, secrets: Secrets, columns: Mapping[str, list[str]], grammar: str) -> set[str]:
    """The columns that are computed from a secret. If there may be one and it cannot be traced, all."""
    text, words = view.definition.lower(), re.findall(r"\w+", view.definition)
    holders = [name for name, found in secrets.items() if found and name in text]
    if not holders and not any(map(is_secret, words)):
        return set()
    try:
        flags = _Flow(_parsed(view.definition, columns, grammar), secrets).outputs()
        return {name.lower() for name, flag in zip(view.all_columns, flags, strict=True) if flag}
    except Exception:  # sqlglot fails in many ways on what it does not know
        return {ALL}


def _parsed(definition: str, columns: Mapping[str, list[str]], grammar: str) -> exp.Expr:
    tree = parse_one(definition, dialect=grammar)
    query = tree.expression if isinstance(tree, exp.Create) else tree
    for name in query.find_all(exp.Identifier):
        name.set("this", name.name.lower())
        name.set("quoted", True)
    if not any(select.is_star for select in query.find_all(exp.Select)):
        return query
    tables = {table.name for table in query.find_all(exp.Table)} & columns.keys()
    schema: dict[str, object] = {table: dict.fromkeys(columns[table], "text") for table in tables}
    return qualify(query.copy(), dialect="postgres", schema=schema, validate_qualify_columns=False)


class _Flow:
    """An alias that is used twice stands for both of its sources, so more may be hidden, and never less."""

    def __init__(self, query: exp.Expr, secrets: Secrets) -> None:
        self._query, self._secrets = query, secrets
        self._sources = [
            source
            for source in query.find_all(exp.Table, exp.CTE, exp.Subquery, exp.UDTF)
            if source.alias_or_name or isinstance(source.parent, exp.From | exp.Join)
        ]
        self._held: defaultdict[str, set[str]] = defaultdict(set)

    def outputs(self) -> list[bool]:
        while new := [
            (source.alias_or_name, name)
            for source in self._sources
            for name in self._held_by(source) - self._held[source.alias_or_name]
        ]:
            for alias, name in new:
                self._held[alias].add(name)
        return self._flags(self._query)

    def _held_by(self, source: exp.Expr) -> set[str]:
        inner, renamed = source.this, source.alias_column_names
        if isinstance(source, exp.Table) and isinstance(inner, exp.Identifier):
            found = self._stored_in(source.name) | self._held[source.name]
            return {ALL} if found and renamed else found
        if isinstance(inner, exp.Query) and isinstance(inner.unnest(), exp.Select | exp.SetOperation):
            names = [*renamed, *(each.alias_or_name for each in inner.selects[len(renamed) :])]
            return {name or ALL for name, flag in zip(names, self._flags(inner), strict=True) if flag}
        if isinstance(source, exp.Subquery):  # joins in brackets
            tables = source.find_all(exp.Table, exp.Subquery)
            return {ALL} if source.alias and any(self._held[each.alias_or_name] for each in tables) else set()
        return {ALL} if self._reads(source) else set()

    def _stored_in(self, table: str) -> set[str]:
        if table in self._secrets:
            return self._secrets[table]
        if any(cte.alias == table for cte in self._query.find_all(exp.CTE)):
            return set()
        named = {column.name for column in self._query.find_all(exp.Column) if is_secret(column.name)}
        return {ALL} if is_secret(table) else named

    def _flags(self, query: exp.Expr) -> list[bool]:
        branches = [[self._reads(each) for each in branch.selects] for branch in _branches(query)]
        return [any(flags) for flags in zip(*branches, strict=True)]

    def _reads(self, expression: exp.Expr) -> bool:
        for node in expression.find_all(exp.Column, exp.TableColumn, exp.Star):
            anywhere = self._in_scope(node)
            if isinstance(node, exp.Star):
                is_secret_read = bool(anywhere) and not isinstance(node.parent, exp.Count | exp.Column)
            else:
                held = self._held[table] if (table := node.text("table")) else anywhere
                is_whole_row = held if node.is_star else not table and self._held[node.name]
                is_secret_read = bool(is_whole_row or held & {node.name, ALL})
            if is_secret_read:
                return True
        return False

    def _in_scope(self, node: exp.Expr) -> set[str]:
        if (select := node.parent_select) is None:
            return set()
        own = (each for each in self._sources if each.parent_select is select and each.key != "cte")
        return self._in_scope(select).union(*(self._held[each.alias_or_name] for each in own))


def _branches(query: exp.Expr) -> Iterator[exp.Select]:
    if isinstance(query := query.unnest(), exp.SetOperation):
        yield from _branches(query.left)
        yield from _branches(query.right)
    elif isinstance(query, exp.Select):
        yield query
    else:
        raise ValueError(f"{query.key} is not traced")
