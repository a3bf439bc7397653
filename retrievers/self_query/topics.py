"""Tell a constraint from a topic by the documents: "diária em São Paulo" asks for no city's files."""

from collections.abc import Sequence

from ...core.evidence import Evidence, in_context
from ...core.terms import question_words, topic
from ...index.view import View
from ..coverage import Coverage
from .conditions import Condition, Constraints
from .schema import TYPE_FIELDS, schema_of

LOOKED_AT = 5


def is_topic(question: str, found: Constraints, conditions: Sequence[Condition], view: View) -> bool:
    """Whether a passage that the filter would hide has these very words, and more of the question."""
    if any(each.operator == "$ne" or each.field == "header_path" for each in conditions):
        return False
    said = " ".join(question[slice(*each.span)] for each in conditions)
    names = [word.strip("?.,") for word in said.split() if word[0].isupper() and topic(word)]
    spoken_of, rest = Coverage(view, said), Coverage(view, found.text)
    inside = best_passages(view.narrowed(found.filter), found.text)
    most_inside = max((len(rest.found_in(text_of(each))) for each in inside), default=0)

    def hides_it(passage: Evidence) -> bool:
        text = text_of(passage)
        # "O contrato da Vale" is never another client's contract that mentions Vale.
        is_rival = schema_of(view).type_words & topic(question) and any(
            each.field in passage["metadata"] and each.field not in TYPE_FIELDS for each in conditions
        )
        speaks_of_them = (
            all(name in text for name in names) and spoken_of.share(spoken_of.found_in(text)) > 0.8
        )
        return speaks_of_them and not is_rival and len(rest.found_in(text)) > most_inside

    return any(map(hides_it, best_passages(view, question)))


def best_passages(view: View, text: str) -> list[Evidence]:
    return view.evidence(view.chunks.search(dict.fromkeys(question_words(text), 1.0), view.scope, LOOKED_AT))


def text_of(passage: Evidence) -> str:
    return in_context(passage["passage"], passage["metadata"])
