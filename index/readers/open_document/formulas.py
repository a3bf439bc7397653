"""Write a formula, which is stored as MathML, on one line as Word's equations are: "1/3", "10^6"."""

from itertools import cycle
from typing import Any

from ..common.office_text import GAP, term
from .package import name_of

_SCRIPTS = {"msup": "^", "mover": "^", "msub": "_", "munder": "_", "msubsup": "_^", "munderover": "_^"}
_SCRIPTS["mmultiscripts"] = "_^"


def formula(element: Any) -> str:
    name, parts = name_of(element), [formula(child) for child in element]
    match name:
        case "annotation" | "annotation-xml" | "mphantom":
            return ""
        case "mi" | "mn" | "mo" | "mtext" | "ms":
            # Two numbers side by side must not become one.
            return GAP * (name == "mn" and _is_number(element.getprevious())) + (element.text or "")
        case "mspace":
            return " "
        case "mfrac":
            return GAP + "/".join(map(term, parts)) + GAP
        case "msqrt":
            return f"{GAP}√{term(''.join(parts))}{GAP}"
        case "mroot" if len(parts) == 2:
            return f"{GAP}{term(parts[0])}^(1/{term(parts[1])}){GAP}"
        case "mfenced":
            return element.get("open", "(") + ", ".join(parts) + element.get("close", ")")
        case "mover" if element.get("accent") == "true":
            return "".join(parts)
        case "mtr" | "mtable":
            return GAP + (", " if name == "mtr" else "; ").join(parts) + GAP
        case _ if name in _SCRIPTS and parts:
            rest = [
                part for part, child in zip(parts, element, strict=True) if name_of(child) != "mprescripts"
            ]
            scripts = (sign + term(part) for sign, part in zip(cycle(_SCRIPTS[name]), rest[1:]) if part)
            return (term(parts[0]) if GAP in parts[0] else parts[0]) + "".join(scripts) + GAP
        case _:
            return "".join(parts)


def _is_number(element: Any) -> bool:
    return element is not None and name_of(element) == "mn"
