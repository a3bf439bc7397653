"""Tell the tables and columns that hold people."""

from ..schema import Column, Table
from .names import NAME_WORDS, name_words, singulars

_PEOPLE = frozenset(
    """person employee staff user member customer client contact author student teacher patient player owner
    pessoa funcionario colaborador empregado usuario membro cliente contato autor aluno professor paciente
    jogador dono responsavel""".split()  # noqa: SIM905
)
_PERSONAL = frozenset(
    """born birth birthday birthdate gender sex hire hired surname fname lname nascimento sexo admissao
    sobrenome cpf""".split()  # noqa: SIM905
)
_NO_DOERS = frozenset({"number", "gender", "color", "order", "identifier", "cor", "valor", "setor", "sector"})


def is_of_people(table: Table) -> bool:
    columns = [name_words(column.name) for column in table.columns]
    is_personal = any(not _PERSONAL.isdisjoint(words) or words == ["last", "name"] for words in columns)
    return is_personal or any(singulars(word) & _PEOPLE for word in name_words(table.name)[-1:])


def answers_who(column: Column) -> bool:
    """As `Composer` and `approved_by` do, and `HireDate` and `phone` do not."""
    last = "".join(name_words(column.name)[-1:])
    is_doer = last.endswith(("er", "or", "ist", "ista")) and last not in _NO_DOERS
    return column.kind == "text" and (is_doer or last in _PEOPLE | NAME_WORDS | {"by"})
