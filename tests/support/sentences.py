"""Find the sentences of the warnings and errors in the source, as core/language/translations lists them."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("core", "models", "index", "retrievers", "tools", "graph", "app")
# What these say is read only in a terminal, at start-up, by a program or by a model.
UNSEEN = (
    "app/cli/",
    "app/demo/",
    "app/diagnostics/",
    "app/evaluation/",
    "app/moving/",
    "app/server/mcp.py",
    "app/server/open_webui.py",
    "app/server/openai.py",
    "app/server/watching.py",
    "core/language/",
    "core/settings.py",
    "graph/answering/checks/",
    "index/building/filler.py",
    "index/syncing/langchain_documents.py",
    "models/chat/structured.py",
    "models/encoders/export.py",
    "retrievers/fusion.py",
    "retrievers/langchain.py",
    "retrievers/own_retrievers.py",
    "retrievers/techniques/__init__.py",
    "tools/cypher/embedded/csv_files.py",
    "tools/cypher/embedded/loading.py",
    "tools/langchain.py",
    "tools/linking/schema_prompt.py",
    "tools/lookups/totals/",
)
# The same goes for the texts that begin so, in files whose other sentences do reach the page.
UNSEEN_TEXTS = (
    "On {}, anyone on the network",
    "Cannot listen on",
    "Pass settings as a Settings object",
    "The harbour office opens",
    "Fields do not say whose they are",
    "{} is not traced",
    "SELECT ",
    "Fill in the answer, or clear this cell",
    "No run is marked",
    "Name the document in the question",
    "{} already exists. Delete it",
    "Cannot write {}: {}.",
    "The embedder refused",
)
_TELLS = re.compile(r"(^|\.)(warn|_?refusal|HTTPException|_Unusable|\w*Error)$")
# What goes by these names describes the API to a program, or a database to a model.
_DESCRIBING = ("description", "summary", "examples", "advice", "_advice", "dialect", "_dialect")
_SENTENCES = re.compile(r'\s*[A-Z`"{].*[a-z] .*[.?](\s*\{\w*\})*', re.DOTALL)
# A sentence ends at a full stop. A hole that comes before a capital holds a sentence of its own.
_GAP = re.compile(r"(?<=[^. ][.?])(?:\s+|(?=\{))|(?:(?<=^\{\})|(?<=\. \{\}))\s(?=[A-Z][a-z ])")


def key_of(sentence):
    """A sentence without the names of its holes, and without a full stop, which its caller may add."""
    return re.sub(r"(\{[#+]?[\w:]*\})+", "{}", sentence).strip().removesuffix(".")


def sentences_in_source():
    """Yields each piece of text with its file, and whether a reader can meet it as a warning or an error."""
    for path in sorted(path for name in PACKAGES for path in (ROOT / name).rglob("*.py")):
        file = path.relative_to(ROOT).as_posix()
        for text, is_told in _strings(ast.parse(path.read_bytes())):
            is_seen = not file.startswith(UNSEEN) and not text.startswith(UNSEEN_TEXTS)
            is_message = is_seen and (is_told or _SENTENCES.fullmatch(text))
            for sentence in _GAP.split(text):
                yield sentence.strip(), file, bool(is_message and re.search(r"[a-z]{2}", sentence))


def _strings(node, is_told=False):
    """The strings under a node with {} for each value, and whether each is itself raised or warned of."""
    match node:
        case ast.Expr(value=ast.Constant()):  # a docstring
            return
        case (
            ast.keyword(arg=str(name))
            | ast.FunctionDef(name="dialect" as name)
            | ast.Assign(targets=[ast.Name(id=name) | ast.Attribute(attr=name)])
        ) if name.lower() in _DESCRIBING:
            return
        case ast.Dict(keys=keys, values=values):
            for key, value in zip(keys, values, strict=True):
                if getattr(key, "value", None) not in _DESCRIBING:
                    yield from _strings(value)
        case ast.Call(func=ast.Attribute(value=ast.Name(id="_log"))):  # only the server's log gets it
            return
        case ast.Constant(value=str(text)):
            yield text, is_told and " " in text
        case ast.JoinedStr(values=parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts), is_told
            for part in parts:
                if isinstance(part, ast.FormattedValue):
                    yield from _strings(part.value)
        case _:
            tells = isinstance(node, ast.Call) and bool(_TELLS.search(ast.unparse(node.func)))
            for child in ast.iter_child_nodes(node):
                yield from _strings(child, tells or (is_told and isinstance(node, ast.IfExp)))
