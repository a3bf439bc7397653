"""Parse a query, and let through only what is known to read."""

from itertools import pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from ...core.errors import QueryError
from ..unwrapping import unwrapped
from .functions import CALLABLE
from .statement import Piece, pieces_of, refusal

_MAX_LENGTH = 100_000
# Functions are judged by their names as written, which the tree does not keep.
_READING = (
    *(exp.Select, exp.SetOperation, exp.Subquery, exp.Values, exp.With, exp.CTE, exp.RecursiveWithSearch),
    *(exp.From, exp.Join, exp.Lateral, exp.Table, exp.TableAlias, exp.ColumnDef, exp.Where, exp.Having),
    *(exp.Group, exp.Cube, exp.Rollup, exp.GroupingSets, exp.Order, exp.Ordered, exp.Distinct, exp.Qualify),
    *(exp.Limit, exp.LimitOptions, exp.Offset, exp.Fetch, exp.Window, exp.WindowSpec, exp.Filter),
    *(exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls, exp.Func, exp.Binary, exp.Unary, exp.Predicate),
    *(exp.Alias, exp.Column, exp.Identifier, exp.Star, exp.Var, exp.Tuple, exp.Bracket, exp.Slice),
    *(exp.Literal, exp.Null, exp.Boolean, exp.National, exp.HexString, exp.BitString, exp.ByteString),
    *(exp.UnicodeString, exp.Interval, exp.IntervalSpan, exp.AtTimeZone, exp.DataType, exp.DataTypeParam),
    *(exp.JSON, exp.JSONPath, exp.JSONPathPart, exp.JSONKeyValue),
)
_NOT_READING = (exp.NextValueFor, exp.CurrentUser, exp.SessionUser, exp.ObjectIdentifier, exp.PropertyEQ)
_TABLE_PARTS = {"this", "db", "alias", "joins", "ordinality"}
# `TABLE name` reads a table, and SQL Server needs no semicolon between statements.
# The parser can take either for a column and its alias.
_RESERVED = {"table", "into"}
_RESERVED_IN_TSQL = {
    *("alter", "backup", "begin", "break", "checkpoint", "close", "commit", "continue", "create", "dbcc"),
    *("deallocate", "declare", "delete", "deny", "drop", "exec", "execute", "goto", "grant", "insert"),
    *("kill", "merge", "open", "print", "reconfigure", "restore", "return", "revert", "revoke", "rollback"),
    *("save", "set", "setuser", "shutdown", "truncate", "update", "use", "waitfor", "while"),
}


def guarded(query: str, grammar: Dialect) -> tuple[list[Piece], exp.Expr]:
    """The pieces and the tree of a query that only reads. Its tables are still to be checked."""
    query = unwrapped(query)
    if len(query) > _MAX_LENGTH:
        raise refusal(f"it is longer than {_MAX_LENGTH:,} characters. Pass long lists as parameters")
    try:
        pieces = pieces_of(query, grammar)
        tree = _parsed(pieces, query, grammar)
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        place = f" near {near!r}" if near else ""
        raise QueryError(f"The query has a syntax error{place}, or is not a plain SELECT.") from None
    except TokenError:
        raise QueryError("The query has a syntax error: a quote or a comment is left open.") from None
    except RecursionError:
        raise refusal("it is nested too deeply") from None
    for node in tree.walk():
        _check_node(node)
    _check_words(pieces, tree, grammar)
    _check_calls(pieces, tree)
    return pieces, tree


def _parsed(pieces: list[Piece], query: str, grammar: Dialect) -> exp.Expr:
    tokens = [pieces[0].token]
    for before, piece in pairwise(pieces):
        if piece.parameter and before.token.token_type == TokenType.IN:
            tokens += [Token(TokenType.L_PAREN, "("), piece.token, Token(TokenType.R_PAREN, ")")]
        else:
            tokens.append(piece.token)
    try:
        tree = grammar.parser().parse(tokens, query)[0]
    except (AssertionError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ParseError(str(error)) from error  # how sqlglot meets some calls with the wrong arguments
    if not isinstance(tree, exp.Query | exp.Values):
        raise refusal("only a SELECT can run")
    return tree


def _check_node(node: exp.Expr) -> None:
    if isinstance(node, exp.Placeholder | exp.Parameter):
        raise refusal("it has a variable or an unnamed parameter. Write parameters as :name")
    if not isinstance(node, _READING) or isinstance(node, _NOT_READING):
        raise refusal(f"{node.key.upper()} is not known to be read-only")
    if isinstance(node, exp.Dot) and node.expression is None:
        raise QueryError("The query has a syntax error: a name is missing after a dot.")
    if isinstance(node, exp.In) and node.args.get("field"):
        raise refusal("IN takes a list or a SELECT in brackets, or a :parameter")
    if isinstance(node, exp.Table) and {key for key, part in node.args.items() if part} - _TABLE_PARTS:
        raise refusal("name a table as `table` or `schema.table`, with no hint or option")
    if isinstance(node, exp.Column) and node.table and node.name.lower() == "nextval":
        raise refusal("NEXTVAL advances a sequence")


def _check_words(pieces: list[Piece], tree: exp.Expr, grammar: Dialect) -> None:
    reserved = _RESERVED | (_RESERVED_IN_TSQL if grammar == "tsql" else set())
    for before, piece in pairwise(pieces):
        if piece.text.lower() in reserved and before.text != ".":
            raise refusal(f"{piece.text.upper()} has no place in a SELECT. Quote it, if it is a name")
    # The parser drops some surplus arguments, and a sub-query among them would go unchecked.
    selects = [select for select in tree.find_all(exp.Select) if not _is_around_values(select)]
    if len(selects) != sum(piece.token.token_type == TokenType.SELECT for piece in pieces):
        raise refusal("one of its sub-queries is in a place where it cannot be checked")


def _is_around_values(select: exp.Select) -> bool:
    """The parser wraps a bare VALUES in a SELECT of its own."""
    source = select.args.get("from_")
    return bool(source) and isinstance(source.this, exp.Values) and source.this.alias == "_values"


def _check_calls(pieces: list[Piece], tree: exp.Expr) -> None:
    aliases = {alias.this.meta.get("start") for alias in tree.find_all(exp.TableAlias) if alias.this}
    for before, piece, after in zip(pieces, pieces[1:], pieces[2:], strict=False):
        is_name = piece.token.token_type in (TokenType.VAR, TokenType.IDENTIFIER) or piece.text[0].isalpha()
        if after.text != "(" or not is_name or piece.token.start in aliases:
            continue
        if before.text == ".":
            raise refusal(f"the function {piece.text} is called through a schema, so it cannot be known")
        if piece.text.lower().split()[-1] not in CALLABLE:
            raise refusal(f"the function {piece.text} is not among those known to be read-only")
