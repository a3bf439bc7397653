"""What a document is called: worked out from its file, its fields and its opening, with no model."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any

from ..core.language.detection import EVERY_FUNCTION_WORD
from ..core.text.folding import fold, words
from ..core.text.numbers import MONTHS
from .chunking.outline import opens_clause, split_places

OPENING, CLOSING = 3000, 600  # characters that are read; some contracts name a party only where it signs
LETTERHEAD = 1200  # characters of the opening in which a short line names the document
LONGEST_NAME = 8  # words

_KINDS = {
    "contract": "contract agreement deal nda lease contrato acordo convenio",
    "amendment": "amendment addendum aditivo aditamento",
    "law": "law act statute decree lei decreto decretolei codigo estatuto",
    "regulation": "regulation resolution bylaws ordinance regulamento resolucao regimento portaria norma",
    "call": "edital tender",
    "policy": "policy politica",
    "manual": "manual emanual handbook guide guia",
    "report": "report filing 10k 10q 8k 20f earnings relatorio",
    "proposal": "proposal proposta",
    "invoice": "invoice fatura",
    "sheet": "spreadsheet workbook planilha",
    "document": "document file documento arquivo",
}
KIND_OF = {word: kind for kind, named in _KINDS.items() for word in named.split()}
# Many of these say the same things, so a clause means nothing without whose it is.
KINDS_WITH_PARTIES = frozenset({"contract", "amendment", "report", "proposal", "invoice"})
COMPANY_FORMS = frozenset(
    "inc incorporated llc llp lp ltd limited corp corporation company co plc gmbh ag ab bv nv "  # noqa: SIM905
    "ltda sa eireli epp cia".split()
)

_NOT_NAMES = frozenset(("path", "source", "access", "header_path", "language", "extracted", "doc_id"))
_CAPITALISED = r"(?:[A-ZÀ-Ý]|\d+[A-Z])[\w&'’]*(?:[.-]\w+)*"
_RUN = re.compile(
    rf"(?<!\w)(?!(?i:between|among|entre|and|whereas)\b){_CAPITALISED}"
    rf"(?:(?:\.?,? | (?:of|d[eoa]s?|&) )(?<![a-z]{{4}}\. ){_CAPITALISED})*"
)
_DEFINED = re.compile(r'["“][^"“”\n]{1,40}["”]')
_BEFORE_A_PARTY = re.compile(
    r"(?:\b(?:between|among|entre|lado,?|outro,?)|\b(?:between|among|entre)\b.{0,500}\b(?:and|e))[\s:]*"
    r"(?:(?:the|[oa]|empresa)\s+)*\Z|^\w{2,15}: *\Z",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
_SHORT_NAME = re.compile(r' ?\((?:the )?["“]?([A-Z]{2,8})["”]?\)')
_ROLE_BEFORE = re.compile(r"\b([A-ZÀ-Ý]{5,15}): *\Z")
_ROLE_AFTER = re.compile(
    r'(?:(?! and | e (?:a|o|de) )[^()"“\n]){0,250}?'
    r'(?:\([^()"“]{0,40}["“]([^"”]{2,30})["”]|denominad[oa]s?(?: \w+mente)? ["“]?(\w+))'
)
_MARKUP = re.compile(r"\]\([^)]*\)|[*_#\[\\]+")


class Claim(IntEnum):
    """How surely a name is the document's own."""

    MENTIONED = 1  # its opening or its end speaks of it
    LETTERHEAD = 2
    PARTY = 3
    GIVEN = 4  # by its title, file, folder or fields


@dataclass(frozen=True)
class Identity:
    doc_id: str
    label: str  # for a person, who must tell it from its like
    kinds: frozenset[str]
    roles: Mapping[
        str, str
    ]  # by each key of a party: what the text calls it, such as "Supplier", if anything
    claims: Mapping[str, Claim]  # by the key of each stretch of each of its names

    @property
    def has_parties(self) -> bool:
        return bool(self.kinds & KINDS_WITH_PARTIES or (self.roles and not self.kinds))


def identity_of(doc_id: str, metadata: Mapping[str, Any], opening: str, closing: str = "") -> Identity:
    marked = split_places(opening)[0]
    opening = _MARKUP.sub("", marked)
    title, file = str(metadata.get("title") or ""), PurePosixPath(doc_id.replace("\\", "/"))
    # Under a title, the first smaller heading opens the body.
    heads = list(_letterhead(_MARKUP.sub("", marked.partition("\n##")[0]) if marked[:2] == "# " else opening))
    kinds = _declared_kinds(doc_id, metadata, opening) | _kinds(_RUN.findall("\n".join(heads[:12])))
    kinds -= KINDS_WITH_PARTIES if _is_a_rule_book(title) else set()
    parties = dict(_parties(opening, is_contract="contract" in kinds))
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
    return Identity(doc_id, _label(doc_id, heading, list(parties)), frozenset(kinds), roles, claims)


def is_a_deal(doc_id: str, metadata: Mapping[str, Any], opening: str) -> bool:
    """Whether it calls itself a contract or the like, which goes by its parties however short it is."""
    return not _declared_kinds(doc_id, metadata, opening).isdisjoint(KINDS_WITH_PARTIES - {"report"})


def name_parts(text: str) -> list[str]:
    """Folded, so that "Lei nº 14.133" meets L14133, and "Best Buy FY23" meets BESTBUY_2023."""
    text = re.sub(r"(?<=\d)\.(?=\d{3}\b)|['’]s\b", "", fold(text))
    kept = (
        word for word in words(re.sub(r"\bfy ?(?=\d\d\b)", "20", text)) if word not in EVERY_FUNCTION_WORD
    )
    return [part.lstrip("0") or "0" for word in kept for part in re.findall(r"\d+|\D+", word)]


def key_of(name: str) -> str:
    return "".join(name_parts(name))


def initials(name: str) -> str:
    parts = [part for part in name_parts(name) if part not in COMPANY_FORMS]
    return "".join(part[0] for part in parts) if len(parts) > 2 and all(map(str.isalpha, parts)) else ""


def _keys(names: Iterable[str]) -> set[str]:
    """People shorten a name to any stretch of it."""
    return {
        "".join(parts[start:end])
        for parts in map(name_parts, dict.fromkeys(names))
        for start in range(len(parts))
        for end in range(start + 1, min(len(parts), start + LONGEST_NAME) + 1)
    }


def _party_keys(party: str) -> Iterable[str]:
    """A person may go by a surname, but a company only by its start: "Market" is no Stock Market LLC."""
    parts = name_parts(party.replace(".", ""))
    return accumulate(parts) if parts and parts[-1] in COMPANY_FORMS else _keys([party])


def _declared_kinds(doc_id: str, metadata: Mapping[str, Any], opening: str) -> set[str]:
    given = [str(metadata.get(name, "")) for name in ("title", "document_type")]
    return _kinds([*given, PurePosixPath(doc_id).stem, *_RUN.findall(opening[:150])])


def _is_a_rule_book(title: str) -> bool:
    """A "Contract Approval Policy", or a "Manual de Contratos", is no contract."""
    first, last = (
        KIND_OF.get(part, "") for part in (name_parts(title)[:1] + name_parts(title)[-1:] or ["", ""])
    )
    return not {first, last}.isdisjoint(("policy", "manual")) and last not in KINDS_WITH_PARTIES


def _kinds(names: Iterable[str]) -> set[str]:
    found = {KIND_OF[key] for key in _keys(names) if key in KIND_OF} - {"document"}
    return found | {"contract"} if "amendment" in found else found


def _letterhead(opening: str) -> Iterator[str]:
    """The short lines before the document's first clause or long paragraph."""
    for line in opening[:LETTERHEAD].splitlines():
        if opens_clause(line) or re.match(r"\s*\d\d?[.)]? [A-ZÀ-Ý]", line) or len(line) > 400:
            return
        for cell in line.split("|"):
            # What a heading has in brackets is an aside, such as the law that amended it.
            cell = re.sub(r"\([^()]*\)", "", cell).strip()
            if cell and len(cell) <= 130 and (cell[-1] not in ".:;" or not re.search(r"\b[a-zà-ÿ]{4}", cell)):
                yield cell


def _parties(opening: str, is_contract: bool) -> Iterator[tuple[str, str]]:
    """Companies, known by their legal form, and a contract's sides. Each with its role."""
    # A term such as the "Receiving Party" names nobody, since any contract has it.
    terms = {key_of(term) for term in _DEFINED.findall(opening) if " " in term}
    for run in _RUN.finditer(opening):
        name = run[0].rstrip(".")
        *own, last = name_parts(name.replace(".", "")) or [""]
        if any(part in KIND_OF for part in [*own, last]):
            continue
        is_company = own and last in COMPANY_FORMS
        is_side = is_contract and run.start() < LETTERHEAD and _BEFORE_A_PARTY.search(opening, 0, run.start())
        is_role = opening[run.start() - 1 : run.start()] in ('"', "“") or any(
            map(key_of(name).startswith, terms)
        )
        if is_company or (is_side and last and last not in MONTHS and not is_role):
            said = _ROLE_BEFORE.search(opening, 0, run.start()) or _ROLE_AFTER.match(opening, run.end())
            role = said[said.lastindex or 0] if said else ""
            yield name, role
            yield from ((short[1], role) for short in [_SHORT_NAME.match(opening, run.end())] if short)


def _fields(metadata: Mapping[str, Any]) -> Iterator[str]:
    for name, value in metadata.items():
        for item in value if isinstance(value, list) else [value]:
            # A department or a status says what a document is about, and many share it.
            if name not in _NOT_NAMES and isinstance(item, str) and len(item) < 60 and re.search(r"\d", item):
                yield item


def _label(doc_id: str, heading: str, parties: list[str]) -> str:
    """The doc_id stands in it, since contracts made from one template share their title."""
    distinct = {name_parts(party)[0]: party for party in reversed(parties) if name_parts(party)}
    unsaid = list(reversed(distinct.values()))[:2]
    said = ", ".join(
        filter(None, [heading[:100], *(unsaid if distinct.keys().isdisjoint(name_parts(heading)) else ())])
    )
    return " ".join((f"{said} ({doc_id})" if said else doc_id).split())


# The names that a document goes by, so that a passage which mentions one leads to it.


MOST_WORDS = 14
# Such as CL-2024-007 or 12/2023: figures with a separator, that are no date or range of years.
CODE = re.compile(
    r"(?<![\w/.-])(?!\d\d?/\d\d?/|\d{4}-\d)(?=[\w./-]*\d\d)(?:[A-Z]+[\w.]*[-/]|\d[\d.]*/)[\w./-]*\w"
)
_IDENTIFIER = re.compile(r"[a-z]+\d\d+[a-z]?")
_PADDING = re.compile(
    r"(?:(?<=^[fc]y)(?:19|20)(?=\d\d$)|(?<=[a-z]))0*(?=\d)"
)  # a year's century; leading zeros


def identifiers(text: str) -> dict[str, set[str]]:
    """Words such as U243 and SKU1040, folded, under their series' letters. FY2023 counts as FY23."""
    series: dict[str, set[str]] = {}
    for word in filter(_IDENTIFIER.fullmatch, words(text)):
        series.setdefault(re.split(r"\d", word)[0], set()).add(_PADDING.sub("", word))
    return series


def name_key(name: str) -> str:
    return " ".join(words(name))


def path_key(path: str) -> str:
    return "path:" + os.path.normpath(path)


def names_of(doc_id: str, metadata: Mapping[str, Any]) -> set[str]:
    """Its title, also without a qualifier; the codes in its title and fields; and its file."""
    title = str(metadata.get("title") or (PurePosixPath(doc_id).stem if "path" in metadata else ""))
    names = [title, re.sub(r"\s*\([^()]*\)$", "", title), *CODE.findall(title)]
    names += [
        value for value in (doc_id, *metadata.values()) if isinstance(value, str) and CODE.fullmatch(value)
    ]
    keys = {key for key in map(name_key, names) if key and key.count(" ") < MOST_WORDS}
    return keys | {path_key(str(metadata.get("path", doc_id)))}
