"""SQLite takes an unknown "name" for a string, so a sum of a misspelled column is 0 and no error."""

from dataclasses import replace

from sqlglot import exp

from .statement import Piece

_MATCHING = (exp.EQ, exp.NEQ, exp.Like, exp.Glob, exp.In)
_ORDERING = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)


def with_strict_names(pieces: list[Piece], tree: exp.Expr) -> list[Piece]:
    """In backticks, which can only hold a name. A value that is compared with a column stays as it is."""
    names = {c.this.meta.get("start"): c.name for c in tree.find_all(exp.Column) if not _may_be_text(c)}
    return [
        replace(piece, text="`" + names[piece.token.start].replace("`", "``") + "`")
        if piece.text.startswith('"') and piece.token.start in names
        else piece
        for piece in pieces
    ]


def _may_be_text(column: exp.Column) -> bool:
    test = column.parent
    is_compared = isinstance(test, _MATCHING) or (isinstance(test, _ORDERING) and column.name[:1].isdigit())
    return bool(test and is_compared and column.arg_key != "this" and test.this.find(exp.Column))
