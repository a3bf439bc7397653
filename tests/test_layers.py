"""A folder imports only from the rows below its own."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROWS = [["app"], ["graph"], ["retrievers", "tools"], ["index"], ["models"], ["core", "prompts"]]
ROW_OF = {folder: number for number, row in enumerate(ROWS) for folder in row}


def folders_imported(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from [node.module.split(".")[0]] if node.module else (alias.name for alias in node.names)


def test_imports_point_downwards():
    imports = {
        (folder, other, path.name)
        for folder in ROW_OF
        for path in (ROOT / folder).rglob("*.py")
        for other in folders_imported(path)
    }
    assert ("graph", "core", "wiring.py") in imports
    assert [each for each in imports if each[0] != each[1] and ROW_OF[each[0]] >= ROW_OF[each[1]]] == []
