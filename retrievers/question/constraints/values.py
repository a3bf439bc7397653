"""Find the stored values that a question names: a client, a type of document, a section's heading."""

import re
from dataclasses import dataclass, replace

from ....core.evidence import HEADING_SEPARATOR
from ....core.language.phrases import Phrases
from ....core.text.folding import words
from ....core.text.terms import topic
from ....index.filters import all_of, parse_filters
from ....index.identity import CODE
from ....index.view import View
from ..wording import unambiguous
from .conditions import Condition
from .schema import LONGEST_VALUE, TYPE_FIELDS, TYPE_SYNONYMS, Field, Schema, spelling, with_synonyms

WORD = re.compile(r"\w+")
MOST_VALUES = 3  # that one name may stand for; a name that starts more values is too vague to filter by

_LINKING = Phrases("grammar.prepositions", "grammar.definite")
_JOINING = Phrases("words.and", "words.or", "limits.nor")
_BEFORE_NAMES = Phrases("limits.before_names")
_ONLY_IN, _ANNEXES = Phrases("limits.only_in"), Phrases("limits.annexes")


@dataclass(frozen=True)
class Values:
    """Reads one question. `folded` is the question folded in place."""

    question: str
    folded: str
    schema: Schema
    view: View

    def of_fields(self) -> list[Condition]:
        """The values of text fields. At each place in the question, the longest value is taken."""
        if not any(field.is_spelt_out for field in self.schema.fields.values()):
            return []
        tokens, found, taken = list(WORD.finditer(self.folded)), [], 0
        for place, first in enumerate(tokens):
            for last in reversed(tokens[place : place + LONGEST_VALUE]) if first.start() >= taken else ():
                if condition := self._value_at(first.start(), last.end()):
                    found.append(condition)
                    taken = last.end()
                    break
        return self._with_negations(found)

    def of_types(self) -> list[Condition]:
        """The types of document, in the singular or the plural and in any language."""
        fields = self.schema.fields
        if not (field := next((fields[name] for name in TYPE_FIELDS if name in fields), None)):
            return []
        found, stems = [], {value: topic(str(value)) for value in field.values}
        for word in WORD.finditer(self.folded):
            named = with_synonyms(topic(word[0]), TYPE_SYNONYMS)
            # All the words of a type such as "contrato de aluguel" must be there.
            phrase = named | topic(" ".join(words(self.folded[word.start() :])[:4]))
            if types := tuple(value for value, own in stems.items() if named & own and own <= phrase):
                found.append(Condition(field.name, "$eq", types, word.span()))
        return self._with_negations(found)

    def of_section(self) -> list[Condition]:
        """A heading, as in "only in the Appendix". It stands for all that is under it."""
        opening = _ONLY_IN.search(self.folded)
        if not opening or not (found := section_named(self.folded[opening.end() :], self.view)):
            return []
        return [replace(found, span=(opening.start(), opening.end() + found.span[1]))]

    def _value_at(self, start: int, end: int) -> Condition | None:
        key = spelling(self.folded[start:end])
        stored = [pair for pair in self.schema.values_spelt(key) if self._is_meant(start, end, *pair)]
        if not stored:
            return None
        # Prefer a value that is written in full, and then one whose field is named just before it.
        near = topic(" ".join(words(self.folded[:start])[-3:]))
        stored = [(field, value) for field, value in stored if spelling(value) == key] or stored
        stored = [(field, value) for field, value in stored if field.cues & near] or stored
        fields = {field.name for field, _ in stored}
        if len(fields) > 1 or len(stored) > MOST_VALUES:
            return None
        return Condition(fields.pop(), "$eq", tuple(value for _, value in stored), (start, end))

    def _is_meant(self, start: int, end: int, field: Field, value: str) -> bool:
        """Whether these words mean the value. "Quanto vale" (how much is) does not mean the firm Vale."""
        question, written = self.question, self.question[start:end]
        before, after = self.folded[:start], self.folded[end:]
        if (after[:1] == "-" and after[1:2].isalnum()) or (before[-1:] == "-" and before[-2:-1].isalnum()):
            return False  # they are part of a longer word
        if CODE.fullmatch(value):
            return False  # it is a document's number, which other documents cite too
        last_word = next(filter(None, map(topic, reversed(words(before)[-3:]))), set())
        if field.cues & last_word:
            return True
        if len(written) <= 2 or not topic(written):  # "SP", "IT"
            return written == value and written.isupper() and not question.isupper()
        is_a_name = value[0].isupper()
        if is_a_name and len(words(written)) > 1:
            return True
        if is_a_name and written[0].isupper() and not question.isupper():
            if re.match(r" [A-ZÀ-Ý][a-zà-ÿ]", question[end:]):
                return False  # they start some other name
            if words(before) and not before.endswith((". ", "? ", "! ")):
                return True

        # No capital marks them, so it takes a type of document beside them, or no other use in the documents.
        if self.schema.type_words & (last_word | topic(" ".join(words(after)[:1]))):
            return True
        if not (is_a_name and spelling(written) == spelling(value) and _BEFORE_NAMES.before(before, start)):
            return False
        elsewhere = all_of([self.view.scope, parse_filters({field.name: {"$ne": value}})])
        return not self.view.parents.holding("words", words(written), elsewhere, 1)

    def _with_negations(self, conditions: list[Condition]) -> list[Condition]:
        """Apply "except" and "not", also to the rest of a list, and widen each span to its preposition."""
        result: list[Condition] = []
        for condition in conditions:
            start, end = condition.span
            previous = result[-1] if result and result[-1].field == condition.field else None
            if previous and _continues_a_list(self.folded[previous.span[1] : start]):
                operator, start = previous.operator, previous.span[1]
            elif negation := self._negation_of(condition):
                operator, start = "$ne", negation.start()
            else:
                operator, start = "$eq", _LINKING.start_of_run(self.folded, start)
            result.append(replace(condition, operator=operator, span=(start, end)))
        return result

    def _negation_of(self, condition: Condition) -> re.Match[str] | None:
        """It may skip a function word or the field's name: "except the client X"."""
        ends = [condition.span[0]]
        earlier, _, last_word = self.folded[: ends[0]].removesuffix(" ").rpartition(" ")
        if last_word.isalpha() and topic(last_word) <= self.schema.fields[condition.field].cues:
            ends.insert(0, len(earlier))
        negations = unambiguous(self.question, "limits.not_name")
        found = (negations.before(self.folded, _LINKING.start_of_run(self.folded, end)) for end in ends)
        return next(filter(None, found), None)


def section_named(folded: str, view: View) -> Condition | None:
    """A condition on the headings that the first words of a folded text name."""
    tokens = list(WORD.finditer(folded))[:LONGEST_VALUE]
    hits = view.parents.search({token[0]: 1.0 for token in tokens[:2]}, view.scope, 200)
    paths = (str(found["metadata"].get("header_path", "")) for found in view.evidence(hits))
    headings = sorted({heading for path in paths for heading in path.split(HEADING_SEPARATOR)})
    for token in reversed(tokens):
        key = spelling(folded[: token.end()])
        # "Appendix" also names "Appendix A", and "Term" names "4.2 Term".
        named = [each for each in headings if re.match(rf"(\d+ )*{re.escape(key)}\b", spelling(each))]
        if named and topic(key):
            return Condition("header_path", "$eq", tuple(named), (0, token.end()))
    # An annex that is not there must match nothing. Other words are no section at all: "only in Recife".
    if tokens and tokens[0][0] in _ANNEXES:
        return Condition("header_path", "$eq", (tokens[0][0],), (0, tokens[0].end()))
    return None


def _continues_a_list(between: str) -> bool:
    """Whether the text between two values is only a comma or a conjunction, and perhaps a preposition."""
    is_joined = between.startswith(",") or _JOINING.opening(between)
    return bool(is_joined) and not _LINKING.removed_from(_JOINING.removed_from(between)).strip(" ,")
