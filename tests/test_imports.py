"""The package's shape: imports run one way, class names are unique, and folders are small."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SVM = {"_solvers", "svm"}
MAY_IMPORT = {
    "_solvers": set(),
    "_onnx": {"_solvers"},
    "svm": {"_solvers", "_onnx"},
    "_patch": {"svm"},
    "io": SVM | {"_onnx"},
    "plot": SVM,
    "model_selection": SVM,
    "compare": SVM,
    "cli": SVM | {"io", "plot", "model_selection", "compare", "__version__"},
    "distributed": SVM | {"__version__"},
    "nn": set(),
    "__main__": {"cli"},
}
NN_BOTTOM_UP = [
    *("_checks", "_random", "_row_sparse", "_params_file", "init", "metrics"),
    *("_graph", "_values", "_tensor", "_grad", "_operations", "_layers", "optim"),
    *("_training", "_estimators", "__init__"),
]
SOLVERS_BOTTOM_UP = [
    *("costs", "reporting", "arrays", "simd", "parallel", "rows", "linalg", "kernels", "dual"),
    *("models", "compression", "linear", "training"),
]
PYTHON_IMPORT = re.compile(r"^\s*(?:from (\S+) import|import (\S+))", re.MULTILINE)
CYTHON_IMPORT = re.compile(r"^\s*(?:from (\S+) c?import|c?import (\S+))", re.MULTILINE)
CLASS = re.compile(r"^\s*(?:cdef )?class (\w+)[(:\[]", re.MULTILINE)
SOURCES = [each for each in (ROOT / "mltk").rglob("*.p*") if each.suffix in (".py", ".pyx", ".pxd")]


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = set(map(module_of, SOURCES))


def imports_of(path, pattern=CYTHON_IMPORT):
    """The full name of everything that a file imports."""
    package, text = ".".join(path.parent.relative_to(ROOT).parts), path.read_text("utf-8")
    if path.suffix != ".py":
        # `from package import module` names that module, and not the package's door.
        text = re.sub(r"^from (\.+) import (\w+)$", r"from \1\2 import *", text, flags=re.MULTILINE)
        yield from (resolve_name("".join(each), package) for each in pattern.findall(text))
        return
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    paths = [path for path in SOURCES if module_of(path).split(".")[1:2] == [layer]]
    names = {name for path in paths for name in imports_of(path)}
    reached = {name.split(".")[1] for name in names if name.startswith("mltk.")}
    assert paths
    assert reached <= MAY_IMPORT[layer] | {layer}
    assert not [name for name in names if name.startswith("sklearn") and layer == "_solvers"]
    for path in paths:
        if module_of(path) not in ("mltk._patch", "mltk.svm._sklearn"):
            assert not [n for n in imports_of(path) if n.startswith(("sklearn.svm", "libsvm"))]


def imported_modules(path):
    """The modules of mltk that a file's Python imports name. A cimport reads a header instead."""
    for name in imports_of(path, PYTHON_IMPORT):
        if name.startswith("mltk."):
            yield name if name in MODULES else name.rpartition(".")[0]


def test_a_package_is_imported_only_through_its_front_door():
    for path in SOURCES:
        own = path.parent.relative_to(ROOT).parts
        for module in () if own[1:2] == ("nn",) else imported_modules(path):
            parts = tuple(module.split("."))
            shared = max(n for n in range(len(own) + 1) if own[:n] == parts[:n])
            # Each part of the solver has a door of its own.
            deepest = max(shared + 1, 3 if parts[1:2] == ("_solvers",) else 0)
            assert len(parts) <= deepest, f"{path} imports {module}"


def test_the_parts_of_the_solver_import_only_those_below_them():
    for path in SOURCES:
        own = module_of(path).split(".")
        if own[1:2] == ["_solvers"] and own[2:]:
            allowed = {"_solvers", *SOLVERS_BOTTOM_UP[: SOLVERS_BOTTOM_UP.index(own[2]) + 1]}
            names = [name.split(".") for name in imports_of(path) if name.startswith("mltk.")]
            assert {name[:3][-1] for name in names} <= allowed, path


def test_the_parts_of_nn_import_only_those_below_them():
    for path in (ROOT / "mltk" / "nn").rglob("*.py"):
        part = path.relative_to(ROOT / "mltk" / "nn").with_suffix("").parts[0]
        allowed = [["mltk", "nn", lower] for lower in NN_BOTTOM_UP[: NN_BOTTOM_UP.index(part) + 1]]
        for name in imports_of(path):
            if name.split(".")[0] == "mltk":
                assert name.split(".")[:3] in allowed, f"{path} imports {name}"


def test_every_layer_has_a_rule():
    assert {name.split(".")[1] for name in MODULES - {"mltk"}} == set(MAY_IMPORT)


def test_no_module_imports_itself_by_way_of_others():
    graph = {module: set() for module in MODULES}
    for path in SOURCES:
        for name in imports_of(path):
            module = name if name in MODULES else name.rpartition(".")[0]
            graph[module_of(path)] |= {module} & MODULES - {module_of(path)}
    order = list(TopologicalSorter(graph).static_order())  # raises on a circle
    assert order.index("mltk._solvers.dual.block.smo") < order.index(
        "mltk._solvers.dual.decomposition"
    )


def test_no_two_classes_share_a_name():
    # A .pxd file only declares the classes of its .pyx file.
    texts = [path.read_text("utf-8") for path in SOURCES if path.suffix != ".pxd"]
    counts = Counter(name for text in texts for name in CLASS.findall(text))
    assert {"SVC", "Tensor", "ThreadPool"} <= set(counts)
    assert {name for name, count in counts.items() if count > 1} == set()


def test_no_folder_has_over_30_files():
    files = [path for path in (ROOT / "mltk").rglob("*") if path.is_file()]
    sizes = Counter(path.parent for path in files if path.suffix not in (".pyc", ".so", ".pyd"))
    assert {folder: size for folder, size in sizes.items() if size > 30} == {}


def test_the_solvers_door_is_narrow():
    assert 0 < len(import_module("mltk._solvers").__all__) <= 35
