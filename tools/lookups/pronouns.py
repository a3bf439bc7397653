"""Read a completed follow-up: "Who wrote it (Top Gun)?" asks who wrote Top Gun."""

import re

_COMPLETED = re.compile(r"([^()]+) \(([^()]+)\)\?")
# "They" is left out, since it points at the last answer's rows.
_PRONOUN = re.compile(
    r"\b(?:(?P<owner>its|his|her(?= (?!to\b|by\b)\w))|(?P<of>del[ea])"
    r"|(?P<within>nel[ea])|it|s?he|him|her|el[ea])\b",
    re.IGNORECASE,
)


def with_name_in_place(question: str) -> str:
    """Its place says who acts on whom."""
    if not (match := _COMPLETED.fullmatch(question)) or len(found := list(_PRONOUN.finditer(match[1]))) != 1:
        return question
    (text, name), pronoun = match.groups(), found[0]
    forms = {"owner": f"{name}'s", "of": f"de {name}", "within": f"em {name}"}
    return f"{text[: pronoun.start()]}{forms.get(pronoun.lastgroup or '', name)}{text[pronoun.end() :]}?"
