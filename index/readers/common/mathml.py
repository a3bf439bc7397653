"""Write MathML on one line, in the way that `office_text` writes an equation from Word."""

from typing import Any

from .office_text import GAP, term

_UNSEEN_OPERATORS = dict.fromkeys(range(0x2061, 0x2065), GAP)
_SCRIPTS = {"msup": "^", "msub": "_", "msubsup": "_^", "munder": "_", "mover": "^", "munderover": "_^"}
_SEPARATORS = {"mtable": "; ", "mtr": ", ", "mlabeledtr": ", "}


def formula(element: Any) -> str:
    """A formula, or a part of one, for `joined` to finish: "1/3", "10^-6", "(a+b)/2"."""
    name = str(element.tag).rpartition(":")[2]
    parts = [formula(child) for child in element]
    match name, parts:
        case (("annotation" | "annotation-xml" | "mphantom"), _):
            return ""
        case (("semantics" | "maction"), [shown, *_]):
            return shown
        case (("mtext" | "mspace"), _):
            return GAP + "".join(element.itertext()) + GAP
        case _, []:
            return (element.text or "").strip().translate(_UNSEEN_OPERATORS)
        case "mfrac", _:
            bar = " ¦ " if element.get("linethickness") in ("0", "0px", "0pt", "0em") else "/"
            return GAP + bar.join(map(term, parts)) + GAP
        case "msqrt", _:
            return f"{GAP}√{term(''.join(parts))}{GAP}"
        case "mroot", [base, degree]:
            return f"{GAP}{term(base)}^(1/{term(degree)}){GAP}"
        case _, [base, *scripts] if name in _SCRIPTS:
            marked = (sign + term(each) for sign, each in zip(_SCRIPTS[name], scripts, strict=False) if each)
            return (term(base) if GAP in base else base) + "".join(marked) + GAP
        case "mmultiscripts", [base, *scripts]:
            names = [str(child.tag).rpartition(":")[2] for child in element[1:]]
            turn = names.index("mprescripts") if "mprescripts" in names else len(names)
            after, before = (
                "".join("_^"[at % 2] + term(each) for at, each in enumerate(side) if each)
                for side in (scripts[:turn], scripts[turn + 1 :])
            )
            return GAP + before + GAP + base + after + GAP
        case "mfenced", _:
            separator = element.get("separators", ",")[:1] + " "
            return element.get("open", "(") + separator.join(parts) + element.get("close", ")")
        case _ if name in _SEPARATORS:
            return GAP + _SEPARATORS[name].join(parts) + GAP
        case _:
            return "".join(parts)
