"""Each layer of a package imports only from itself and the layers listed before it."""

import ast
from pathlib import Path

import pytest

import smallval

ROOT = Path(smallval.__file__).parents[1]
# For each package, its modules and subpackages in dependency order.
LAYERS = {
    "smallval.study.reader": [
        "text number_patterns",
        "grid censoring",
        "delimited header number_parsing",
        "geo metadata",
        "formats",
        "dtypes",
        "typed_table",
    ],
    "smallval": [
        "_validation _progress _interrupts _paths _garbage_collection",
        "_dataset simulation _kernels",
        "splits",
        "svm",
        "selection",
        "models",
        "evaluation",
        "inference",
        "_output",
        "plots",
        "reporting",
        "study",
        "papers",
        "teaching",
        "grading",
        "publishing",
        "cli",
    ],
    "smallval.study.screening": [
        "names identifiers evidence classes",
        "columns",
        "similarity labels",
        "batches groupings",
        "options label_leakage",
        "subjects",
        "pipeline",
    ],
    "smallval.study": [
        "reader model",
        "screening inputs",
        "sample_size methods notes covariates",
        "table",
        "arguments",
        "description performance",
        "external",
        "result",
        "experiment comparison_result",
        "reliance feature_tests",
        "assessment comparison planning",
        "report",
    ],
    "smallval.study.external": ["reading overlap", "preparation", "validation"],
    "smallval.splits": ["_plan _groups", "_duplicates _permutation", "_splitters", "_conversion"],
    "smallval.evaluation": [
        "_workers",
        "_metrics _scoring _adapters",
        "_result _stages",
        "_engine",
        "_search _precompile",
    ],
    "smallval.papers.real_data": ["pilots claims"],
    "smallval.papers.larracy": ["replicates measures", "experiments claims"],
}


def find_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield f"{getattr(node, 'module', '')}.{alias.name}".strip(".")


def get_module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def get_child_name(package, module):
    """Return the module or subpackage of `package` that contains `module`, or None."""
    is_inside = module.startswith(f"{package}.")
    return module.removeprefix(f"{package}.").partition(".")[0] if is_inside else None


def test_find_imports_covers_every_import_form():
    source = "import smallval.a\nfrom smallval import b\ndef f():\n from smallval.c.d import e"
    assert list(find_imports(source)) == ["smallval.a", "smallval.b", "smallval.c.d.e"]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_follow_layer_order(package):
    depths = {name: depth for depth, layer in enumerate(LAYERS[package]) for name in layer.split()}
    violations = []
    for path in ROOT.joinpath(*package.split(".")).rglob("*.py"):
        importer = get_child_name(package, get_module_name(path))
        if importer == "__init__":
            continue
        assert importer in depths, f"{path} has no layer"
        for module in find_imports(path.read_text(encoding="utf-8")):
            if depths.get(get_child_name(package, module), 0) > depths[importer]:
                violations.append((get_module_name(path), module))
    assert violations == []
