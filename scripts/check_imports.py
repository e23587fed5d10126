#!/usr/bin/env python3
"""Fails if sibling modules of a crate import each other in a cycle, or if a crate depends on a later layer.

An import counts for the module that defines the item, through any `use` in a parent module. A module may use the items
that its ancestors define. Test modules are not checked.
"""

import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ModulePath = tuple[str, ...]

# A crate may depend only on crates of earlier layers.
LAYERS = [
    {"api", "spark-rpc", "launch-protocol"},
    {"scheduler", "launcher"},
    {"job-config"},
    {"diagnostics"},
    {"controller", "web"},
    {"k8s", "server", "cli"},
    {"master"},
]
COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|r#".*?"#|'\\?"'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
INLINE_TESTS = re.compile(r"^#\[cfg\(test\)\]\n[^\n]*\{$.*?^\}", re.DOTALL | re.MULTILINE)
USE_DECLARATION = re.compile(r"\buse ([^;]+);")
QUALIFIED_PATH = re.compile(r"\b(?:crate|super)(?:::\w+)+")


def expand_use_tree(tree: str) -> Iterator[str]:
    """Yields `a::b` and `a::c::d` for `a::{b, c::{d}}`."""
    prefixes = [""]
    for text, delimiter in re.findall(r"([^{},]*)([{},]|$)", tree):
        if delimiter == "{":
            prefixes.append(prefixes[-1] + text.strip())
        elif text.strip():
            yield prefixes[-1] + text.strip()
        if delimiter == "}":
            prefixes.pop()


def read_imports(source_directory: Path) -> dict[ModulePath, dict[str, ModulePath]]:
    """Maps each module to the names that it imports, and each name to its path from the crate's root."""
    imports: dict[ModulePath, dict[str, ModulePath]] = defaultdict(dict)
    for file in sorted(source_directory.rglob("*.rs")):
        parts = file.relative_to(source_directory).with_suffix("").parts
        if "tests" in parts or parts[0] == "bin":
            continue
        module = parts[:-1] if parts[-1] == "mod" or parts in {("lib",), ("main",)} else parts
        code = INLINE_TESTS.sub("", COMMENT_OR_LITERAL.sub("", file.read_text()))
        paths = [path for tree in USE_DECLARATION.findall(code) for path in expand_use_tree(tree)]
        names = imports[module]
        for path in paths:
            target, _, alias = path.partition(" as ")
            absolute_path = make_absolute(module, target)
            names[alias or (target if absolute_path[-1] == "*" else absolute_path[-1])] = absolute_path
        for path in QUALIFIED_PATH.findall(USE_DECLARATION.sub("", code)):
            names[path] = make_absolute(module, path)
    return imports


def make_absolute(module: ModulePath, path: str) -> ModulePath:
    for segment in path.split("::"):
        match segment:
            case "crate":
                module = ()
            case "super":
                module = module[:-1]
            case "self":
                pass
            case _:
                module = (*module, segment)
    return module


def find_defining_module(path: ModulePath, imports: dict[ModulePath, dict[str, ModulePath]]) -> ModulePath:
    length = max(length for length in range(len(path) + 1) if path[:length] in imports)
    module, rest = path[:length], path[length:]
    origin = imports[module].get(rest[0]) if rest else None
    # An origin below `module` that is not in one of its submodules is in another crate.
    if origin is None or (origin[:length] == module and origin[: length + 1] not in imports):
        return module
    return find_defining_module(origin, imports)


def find_module_cycles(crate: Path) -> Iterator[str]:
    imports = read_imports(crate / "src")
    graphs: dict[ModulePath, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for module, names in imports.items():
        for path in names.values():
            target = find_defining_module(path, imports)
            for depth, (importer, imported) in enumerate(zip(module, target, strict=False)):
                if importer != imported:
                    graphs[module[:depth]][importer].add(imported)
                    break
    for parent, graph in graphs.items():
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            yield f"{'/'.join((crate.name, *parent))}: import cycle: {' -> '.join(reversed(error.args[1]))}"


def find_layer_violations(crate: Path) -> Iterator[str]:
    layer_indexes = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    if crate.name not in layer_indexes:
        yield f"{crate.name}: add this crate to LAYERS in {Path(__file__).name}"
        return
    for package in tomllib.loads((crate / "Cargo.toml").read_text()).get("dependencies", {}):
        name = package.removeprefix("spark-standalone-")
        if layer_indexes.get(name, -1) >= layer_indexes[crate.name]:
            yield f"{crate.name}: depends on {name}, which is not in an earlier layer"


def main() -> None:
    crates = sorted(manifest.parent for manifest in Path(__file__).resolve().parents[1].glob("operator/*/Cargo.toml"))
    errors = [error for crate in crates for error in (*find_layer_violations(crate), *find_module_cycles(crate))]
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()
