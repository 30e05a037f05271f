"""Imports point one way, from the top of this list to the bottom."""

import ast
import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
FLOORS = [
    "cli",
    "review experiments",
    "dispatch",
    "live release",
    "files",
    "audit",
    "identities corrections signals",
    "pipeline",
    "replacers",
    "targets",
    "vision",
    "settings downloads",
    "core",
    "media",
    "errors times",
]
FLOOR_OF = {part: number for number, parts in enumerate(FLOORS) for part in parts.split()}


def imported_by(source):
    """But for those that only a type checker sees."""
    nodes = [
        node for node in ast.parse(source).body if "TYPE_CHECKING" not in ast.dump(getattr(node, "test", ast.Pass()))
    ]
    return {node.module for top in nodes for node in ast.walk(top) if isinstance(node, ast.ImportFrom)}


def wrong_imports(part, source):
    others = {module.split(".")[1] for module in imported_by(source) if module.startswith("streamdeid.")}
    return {other for other in others - {part} if FLOOR_OF[other] <= FLOOR_OF[part]}


@pytest.mark.parametrize("part", FLOOR_OF)
def test_a_part_imports_only_from_below(part):
    place = CHECKOUT / "streamdeid" / part
    paths = list(place.rglob("*.py")) or [place.with_suffix(".py")]
    assert {path.name: wrong for path in paths if (wrong := wrong_imports(part, path.read_text()))} == {}


def test_an_import_from_above_is_noticed():
    assert wrong_imports("files", "def run():\n    from streamdeid.release.coordinator import release") == {"release"}


def mentions(source, package):
    """In an import of any form, or in a name for `import_module` or `python -m`."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {start + alias.name for alias in node.names}
        elif isinstance(node, ast.Constant) and re.fullmatch(r"\w+(\.\w+)+", str(node.value)):
            names.add(str(node.value))
    return any(f"{name}.".startswith(f"{package}.") for name in names)


@pytest.mark.parametrize(
    ("folder", "barred"),
    [
        ("streamdeid", "tests"),
        ("streamdeid", "pipelines"),
        ("pipelines", "tests"),
        ("pipelines/rig", "pipelines.benchmarks"),
    ],
)
def test_a_folder_does_not_import(folder, barred):
    sources = {path: path.read_text() for path in (CHECKOUT / folder).rglob("*.py")}
    suspects = [path for path, source in sources.items() if barred.rpartition(".")[2] in source]
    assert sources and [path.name for path in suspects if mentions(sources[path], barred)] == []


@pytest.mark.parametrize("source", ["import tests.faces", "from tests import faces", "import_module('tests.faces')"])
def test_each_way_to_import_is_noticed(source):
    assert mentions(source, "tests")
    assert not mentions(source, "test")


def test_the_product_does_not_import_mock():
    sources = [path.read_text() for path in (CHECKOUT / "streamdeid").rglob("*.py")]
    assert not any(mentions(source, "unittest") for source in sources if "unittest" in source)
