"""Questions, with what is known to answer them."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Query:
    """Only its text reaches the graph."""

    id: str
    text: str
    grades: dict[str, int]  # by doc_id; above 0 is relevant
    answers: tuple[str, ...] = ()

    @property
    def is_answerable(self) -> bool:
        return bool(self.grades or self.answers)

    @property
    def relevant(self) -> list[str]:
        return [name for name, grade in self.grades.items() if grade > 0]


@dataclass(frozen=True)
class Collection:
    name: str
    split: str | None
    corpus: Path | None  # None: the questions are about the user's own index
    queries: list[Query]
