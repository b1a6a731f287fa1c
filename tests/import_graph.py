"""The import graph of the two packages, read from their source."""

import ast
from functools import cache
from pathlib import Path

import networkx as nx

ROOT = Path(__file__).parent.parent
SOURCES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for package in ("fire_sim", "esp_fire")
    for file in (ROOT / package).rglob("*.py")
}


def list_imports(file):
    """Yield every imported name, including imports inside functions and for type checking."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def build_import_graph():
    graph = nx.DiGraph()
    graph.add_nodes_from(SOURCES)
    for module, file in SOURCES.items():
        for name in list_imports(file):
            graph.add_edge(module, name if name in SOURCES else name.rpartition(".")[0])
    return graph
