"""What a document is called, so that a question or another document can refer to it. No model is used.

`identity_of` finds every name that a question might use, such as a contract's parties. `names_of` gives the
few exact names, such as a title or a code, by which one document's mention of another is followed. Names are
compared by their *keys*, which ignore case, accents and spacing.

The keyword index stores those keys, so raise `KeywordIndex.version` when this code changes them. A change to
the vocabularies needs nothing. The lengths in this module are rules of thumb.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from ..core.evidence import shown_name
from ..core.language import DEFAULT, entry, listed, word_set
from ..core.language.detection import EVERY_FUNCTION_WORD
from ..core.language.phrases import Phrases
from ..core.text.dates import MONTHS
from ..core.text.folding import fold, words
from .chunking.outline import opens_clause, split_places

# How many characters are read at each end. Some contracts name a party only where it signs.
OPENING, CLOSING = 3000, 600
LETTERHEAD = 1200  # a short line within so many characters is taken to name the document
LONGEST_NAME = 8  # words

# The most words in a title that `names_of` keeps.
MOST_WORDS = 14

# The kind of document that each folded word names: "lease" gives "contract".
KIND_OF = {
    fold(word): kind for kind in entry("identity.kinds", DEFAULT) for word in listed(f"identity.kinds.{kind}")
}
_KIND_STARTS = frozenset(start for word in KIND_OF for start in accumulate(word))
# Documents of these kinds resemble each other, so a clause means little unless one knows whose it is.
KINDS_WITH_PARTIES = frozenset({"contract", "amendment", "report", "proposal", "invoice"})
COMPANY_FORMS = word_set("identity.company_forms")
# A code such as CL-2024-007 or 12/2023: figures with a separator, but not a date or a range of years.
CODE = re.compile(
    r"(?<![\w/.-])(?!\d\d?/\d\d?/|\d{4}-\d)(?=[\w./-]*\d\d)(?:[A-Z]+[\w.]*[-/]|\d[\d.]*/)[\w./-]*\w"
)
_IDENTIFIER = re.compile(r"([a-z]+)(\d\d+)([a-z]?)")

_NOT_NAMES = frozenset(("path", "source", "access", "header_path", "language", "extracted", "doc_id"))
_BETWEEN = Phrases("identity.before_parties").unbounded
_CAPITALISED = r"(?:[A-ZÀ-Ý]|\d+[A-Z])[\w&'’]*(?:[.-]\w+|/A\b)*"
# A run of capitalised words, which may be a name. It ends at a full stop that closes a sentence.
_RUN = re.compile(
    rf"(?<!\w)(?!(?i:{_BETWEEN}|{Phrases('identity.never_start_names')})\b){_CAPITALISED}"
    rf"(?:(?:\.?,? | (?:{Phrases('identity.inside_names')}|&) )(?<![a-z]{{4}}\. ){_CAPITALISED})*"
)
_DEFINED = re.compile(r'["“][^"“”\n]{1,40}["”]')  # a term that the text defines, in quotes
# The end of the text before a party: "between", or "between ... and".
_BEFORE_A_PARTY = re.compile(
    rf"\b(?:{_BETWEEN}|{Phrases('identity.before_one_party').unbounded},?"
    rf"|{_BETWEEN}\b.{{0,500}}\b{Phrases('words.and').unbounded})[\s:]*"
    rf"(?:{Phrases('identity.before_party_name').unbounded}\s+)*\Z",
    re.IGNORECASE | re.DOTALL,
)
_LABEL_BEFORE, _REST_OF_LABEL = re.compile(r"(?m)^\w{2,15}: *\Z"), re.compile(r"(?: [a-zà-ÿ]+)?:")
_SHORT_NAME = re.compile(rf' ?\((?:{Phrases("identity.before_short_name")} )?["“]?([A-Z]{{2,8}})["”]?\)')
ROLES = Phrases("identity.roles")
# Where a name ends inside a run: at its legal form and a mark, or before a label or "CNPJ".
_NAME_END = re.compile(
    rf"(?<=[\w.,&] )(?P<form>{'|'.join(r'[./]?'.join(form) for form in sorted(COMPANY_FORMS))})(?:\.,?|,) "
    rf"|\.?,? (?={ROLES}:|{Phrases('identity.after_party_name')})",
    re.IGNORECASE,
)
# The end of the text before a further party: "..., and".
_BEFORE_THE_NEXT = re.compile(
    rf"(?:;|[,;)] {Phrases('words.and').unbounded})\s+"
    rf"(?:{Phrases('identity.before_party_name').unbounded}\s+)*\Z"
)
_DESCRIBED = re.compile(rf",\s(?:[a-z]|(?i:{Phrases('identity.after_party_name')}))")  # "Ana Lima, a lawyer"
# As in "SUPPLIER: Acme", "| Supplier | Acme", or "Supplier" above "Name: Acme".
_ROLE_BEFORE = re.compile(
    rf"(?:^|[|.;] )((?i:{ROLES}))(?:\([ao]\))?(?::| \||$)\s*(?:[\w ]{{2,20}}: *)?\Z"
    r"|\b([A-ZÀ-Ý]{5,15}): *\Z",
    re.MULTILINE,
)
# As in 'Acme, of Ohio (the "Supplier")'. The role must come before the next party or paragraph does. An "and"
# between two words, as in "England and Wales", leads to no party.
_NEXT_PARTY = rf"\s{Phrases('identity.before_next_party')}\s"
_ROLE_AFTER = re.compile(
    rf"(?!\.?(?:{_NEXT_PARTY}|\n[A-Z]))"
    rf'(?:(?![,;.]{_NEXT_PARTY}|{_NEXT_PARTY}[^a-zA-Z]|[.;:\n]\n|[A-Z]\w*\n[A-Z])[^()"“]|\(\d+\)){{0,400}}?'
    rf'(?:\([^()"“]{{0,40}}["“]([^"”]{{2,30}})["”]|\((?:\w+\s)?((?i:{ROLES}))\)'
    rf'|{Phrases("identity.before_role")}\s["“]?((?i:{ROLES})|[A-ZÀ-Ý]\w+))'
)
_FISCAL_YEAR = re.compile(rf"{Phrases('identity.fiscal_year')} ?(?=\d\d\b)")
# A thousands separator, or the ending of an owner, as in "Acme's".
_NO_PART = re.compile(rf"(?<=\d)\.(?=\d{{3}}\b)|{Phrases('grammar.possessive').unbounded}\b")
_FIGURES_OR_NOT = re.compile(r"\d+|[^\d ]+")
_MARKUP = re.compile(r"\]\([^)]*\)|[*_#\[\\]+")


class Claim(IntEnum):
    """How surely a name is the document's own."""

    MENTIONED = 1  # it appears somewhere in the document's opening or end
    LETTERHEAD = 2
    PARTY = 3
    GIVEN = 4  # by its title, file, folder or fields


class Party(NamedTuple):
    name: str
    role: str  # such as "Supplier", or an empty string
    is_a_side: bool  # of a contract, unlike a bank or a parent company that its opening also names


@dataclass(frozen=True)
class Identity:
    doc_id: str
    label: str  # shown to a person, to tell this document from similar ones
    kinds: frozenset[str]
    roles: Mapping[str, str]  # for each key of a party, its role, such as "Supplier", or an empty string
    claims: Mapping[str, Claim]  # for the key of each stretch of each of its names
    sides: tuple[Party, ...]

    @property
    def has_parties(self) -> bool:
        return bool(self.kinds & KINDS_WITH_PARTIES or (self.roles and not self.kinds))


def identity_of(doc_id: str, metadata: Mapping[str, Any], opening: str, closing: str = "") -> Identity:
    """Work out a document's kinds, parties and names from its file, its fields and the ends of its text."""
    marked = split_places(opening)[0]
    opening = _MARKUP.sub("", marked)
    title, file = str(metadata.get("title") or ""), PurePosixPath(doc_id.replace("\\", "/"))
    # If the text opens with a title, the letterhead ends at the first smaller heading.
    heads = list(_letterhead(_MARKUP.sub("", marked.partition("\n##")[0]) if marked[:2] == "# " else opening))
    kinds = _declared_kinds(doc_id, metadata, opening) | _kinds(_RUN.findall("\n".join(heads[:12])))
    kinds -= KINDS_WITH_PARTIES if _is_a_rule_book(title) else set()
    found = list(_parties(opening, is_contract="contract" in kinds))
    parties = {each.name: each.role for each in found}
    path = PurePosixPath(str(metadata.get("path", "")).replace("\\", "/"))
    folders = [*file.parent.parts, *([path.parent.name] if path.name == file.name else [])]
    names = {
        Claim.MENTIONED: [*_RUN.findall(f"{opening}\n{closing}"), *re.findall(r"\d[\d./-]{2,}\d", opening)],
        Claim.LETTERHEAD: [*heads, *_SHORT_NAME.findall(opening[:LETTERHEAD])],
        Claim.PARTY: list(parties),
        Claim.GIVEN: [title, file.stem, *folders, *_fields(metadata)],
    }
    claims = {key: claim for claim, named in names.items() for key in _keys(named)}
    claims = dict.fromkeys(filter(None, map(initials, [title, *parties])), Claim.LETTERHEAD) | claims
    roles = {key: role for party, role in reversed(parties.items()) for key in _party_keys(party)}
    heading = title or next((line for line in heads if _kinds([line])), "")
    sides = tuple(each for each in found if each.is_a_side)
    label = _label(shown_name(doc_id, metadata), heading, list(parties))
    return Identity(doc_id, label, frozenset(kinds), roles, claims, sides)


def is_a_deal(doc_id: str, metadata: Mapping[str, Any], opening: str) -> bool:
    """Whether a document calls itself a contract or the like, which people name by its parties."""
    return not _declared_kinds(doc_id, metadata, opening).isdisjoint(KINDS_WITH_PARTIES - {"report"})


def name_parts(text: str) -> list[str]:
    """A name's folded words and numbers, so that "Lei nº 14.133" matches L14133, and "FY23" matches 2023."""
    text = _NO_PART.sub("", fold(text))
    kept = (word for word in words(_FISCAL_YEAR.sub("20", text)) if word not in EVERY_FUNCTION_WORD)
    return [part.lstrip("0") or "0" for part in _FIGURES_OR_NOT.findall(" ".join(kept))]


@lru_cache(maxsize=4096)  # the rules ask for each word of a question several times
def key_of(name: str) -> str:
    return "".join(name_parts(name))


def initials(name: str) -> str:
    """The initials of a name of three words or more, without its legal form."""
    parts = [part for part in name_parts(name) if part not in COMPANY_FORMS]
    return "".join(part[0] for part in parts) if len(parts) > 2 and all(map(str.isalpha, parts)) else ""


def names_of(doc_id: str, metadata: Mapping[str, Any]) -> set[str]:
    """The keys of a document's title, of that without its brackets, of its codes and of its path."""
    title = str(metadata.get("title") or (PurePosixPath(doc_id).stem if "path" in metadata else ""))
    names = [title, re.sub(r"\s*\([^()]*\)$", "", title), *CODE.findall(title)]
    names += [
        value for value in (doc_id, *metadata.values()) if isinstance(value, str) and CODE.fullmatch(value)
    ]
    keys = {key for key in map(name_key, names) if key and key.count(" ") < MOST_WORDS}
    return keys | {path_key(str(metadata.get("path", doc_id)))}


def name_key(name: str) -> str:
    return " ".join(words(name))


def path_key(path: str) -> str:
    return "path:" + os.path.normpath(path)


def identifiers(text: str) -> dict[str, set[str]]:
    """Words such as U243 and SKU1040, folded and grouped by their letters.

    Leading zeros and centuries are dropped, so U007 counts as U7, and FY2023 as FY23.
    """
    series: dict[str, set[str]] = {}
    for match in filter(None, map(_IDENTIFIER.fullmatch, words(text))):
        letters, digits, suffix = match.groups()
        is_year = len(digits) == 4 and digits.startswith(("19", "20")) and not suffix
        if is_year and letters in word_set("identity.before_short_years"):
            digits = digits[2:]
        series.setdefault(letters, set()).add(letters + (digits.lstrip("0") or "0") + suffix)
    return series


def _keys(names: Iterable[str]) -> set[str]:
    """The key of every stretch of each name, since people shorten a name to any part of it."""
    return {
        "".join(parts[start:end])
        for parts in map(name_parts, dict.fromkeys(names))
        for start in range(len(parts))
        for end in range(start + 1, min(len(parts), start + LONGEST_NAME) + 1)
    }


def _party_keys(party: str) -> Iterable[str]:
    """A person may go by a surname, but a company only by its start: "Market" is not Stock Market LLC."""
    parts = _parts_with_form(party)
    return accumulate(parts) if parts and parts[-1] in COMPANY_FORMS else _keys([party])


def _declared_kinds(doc_id: str, metadata: Mapping[str, Any], opening: str) -> set[str]:
    given = [str(metadata.get(name, "")) for name in ("title", "document_type")]
    return _kinds([*given, PurePosixPath(doc_id).stem, *_RUN.findall(opening[:150])])


def _is_a_rule_book(title: str) -> bool:
    """Whether a title such as "Contract Approval Policy" names a policy or manual, and so no contract."""
    parts = name_parts(title) or [""]
    first, last = KIND_OF.get(parts[0], ""), KIND_OF.get(parts[-1], "")
    return not {first, last}.isdisjoint(("policy", "manual")) and last not in KINDS_WITH_PARTIES


def _kinds(names: Iterable[str]) -> set[str]:
    """The kinds that any stretch of these names spells, as "10-K" and "e-Manual" do."""
    found = {
        KIND_OF[key]
        for parts in map(name_parts, names)
        for start, part in enumerate(parts)
        if part in _KIND_STARTS
        for key in accumulate(parts[start : start + LONGEST_NAME])
        if key in KIND_OF
    } - {"document"}
    return found | {"contract"} if "amendment" in found else found


def _letterhead(opening: str) -> Iterator[str]:
    """The short lines before the document's first clause, long paragraph or row of figures."""
    for line in opening[:LETTERHEAD].splitlines():
        if opens_clause(line) or re.match(r"\s*\d\d?[.)]? [A-ZÀ-Ý]", line) or len(line) > 400:
            return
        cells = line.split("|")
        # A row of figures is data. Its label, such as "Forklift", is no name of the document.
        if sum(any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell)) for cell in cells) > 1:
            return
        for cell in cells:
            # Brackets in a heading hold an aside, such as the law that amended this one.
            cell = re.sub(r"\([^()]*\)", "", cell).strip()
            if cell and len(cell) <= 130 and (cell[-1] not in ".:;" or not re.search(r"\b[a-zà-ÿ]{4}", cell)):
                yield cell


def _parties(opening: str, is_contract: bool) -> Iterator[Party]:
    """Each party with its role: any company, known by its legal form, and the sides of a contract."""
    found = list(_places_of_parties(opening, is_contract))
    known: set[str] = set()  # the names that have their role, and those roles
    for start, end, is_side in found:
        if (name := opening[start:end].rstrip(".")) in known:
            continue
        limit = next((other for other, _, is_next in found if other > start and is_next), len(opening))
        role = _role_before(opening, start) or _role_after(opening[:limit], end)
        known |= {name, role} if role else set()
        yield Party(name, role, is_side)
        if short := _SHORT_NAME.match(opening, end):
            yield Party(short[1], role, is_a_side=False)


def _places_of_parties(opening: str, is_contract: bool) -> Iterator[tuple[int, int, bool]]:
    """Where each party's name starts and ends, and whether it is introduced as a side."""
    # A term such as the "Receiving Party" names nobody, since any contract has it.
    terms = tuple(key_of(term) for term in _DEFINED.findall(opening) if " " in term)
    previous = 0
    for start, end in _names_in(opening):
        name = opening[start:end].rstrip(".")
        *own, last = _parts_with_form(name) or [""]
        if not last or any(part in KIND_OF for part in [*own, last]):
            continue
        is_company = bool(own) and last in COMPANY_FORMS
        is_role = name in ROLES or opening.endswith(('"', "“"), 0, start) or key_of(name).startswith(terms)
        may_be_one = is_contract and not (is_role or last in MONTHS)
        is_early = may_be_one and start < LETTERHEAD
        is_next = not previous or _BEFORE_THE_NEXT.search(opening, max(0, start - 40), start)
        is_side = may_be_one and bool(
            (is_early and _BEFORE_A_PARTY.search(opening, 0, start))
            or (_role_before(opening, start) in ROLES and not _REST_OF_LABEL.match(opening, end))
            or (is_company and (is_next or re.search(r"\n\n|\|", opening[previous:start])))
            or (is_next and own and _DESCRIBED.match(opening, end) and _role_after(opening, end) in ROLES)
        )
        if is_company or is_side or (is_early and _LABEL_BEFORE.search(opening, 0, start)):
            yield start, end, is_side
            previous = end


def _parts_with_form(name: str) -> list[str]:
    """A name's parts, of which "S.A." or "S/A" is one."""
    return name_parts(re.sub(r"[./]", "", name))


def _names_in(text: str) -> Iterator[tuple[int, int]]:
    """The spans of the runs of capitalised words, with one such as "Acme Inc., Vale S.A. BUYER" cut apart."""
    for run in _RUN.finditer(text):
        start = run.start()
        for cut in _NAME_END.finditer(text, start, run.end() + 1):
            following = words(text[cut.end() : run.end()].replace(".", ""))
            if following and following[0] not in COMPANY_FORMS:  # as it is in "Acme Co., Ltd."
                yield start, max(cut.start(), cut.end("form"))
                start = cut.end()
        yield start, run.end()


def _role_before(text: str, position: int) -> str:
    said = _ROLE_BEFORE.search(text, max(0, position - 60), position)
    return said[said.lastindex or 0] if said else ""


def _role_after(text: str, position: int) -> str:
    said = _ROLE_AFTER.match(text, position)
    return said[said.lastindex or 0] if said else ""


def _fields(metadata: Mapping[str, Any]) -> Iterator[str]:
    """The short values of fields that have a digit in them, such as a contract's number."""
    for name, value in metadata.items():
        for item in value if isinstance(value, list) else [value]:
            # A value with no digit, such as a department, is shared by many documents and names none.
            if (
                name not in _NOT_NAMES
                and isinstance(item, str)
                and len(item) < 60
                and any(map(str.isdecimal, item))
            ):
                yield item


def _label(doc_id: str, heading: str, parties: list[str]) -> str:
    """A heading and up to two parties, with the doc_id, since contracts from one template share a title."""
    distinct = {name_parts(party)[0]: party for party in reversed(parties) if name_parts(party)}
    unsaid = list(reversed(distinct.values()))[:2]
    said = ", ".join(
        filter(None, [heading[:100], *(unsaid if distinct.keys().isdisjoint(name_parts(heading)) else ())])
    )
    return " ".join((f"{said} ({doc_id})" if said else doc_id).split())
