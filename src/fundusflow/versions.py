"""Versions of the code, so that editing a module redoes the work that depends on it."""

import ast
from functools import cache
from pathlib import Path

from fundusflow.files import short_digest

PACKAGE = Path(__file__).parent


def code_version(*modules: str) -> str:
    """A digest of these modules of the package, and of those that they import at their top.

    Comments and formatting do not count. A name with a slash is a file, such as a template.
    """
    seen: set[str] = set()
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in seen:
            seen.add(module)
            waiting += _parse(module)[1]
    return short_digest(*(_parse(module)[0] for module in sorted(seen)))


def _path(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    if "/" in module:
        return (PACKAGE / module).read_text(encoding="utf-8"), []
    tree = ast.parse(_path(module).read_bytes())
    names = [
        name.removeprefix("fundusflow.")
        for node in tree.body
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("fundusflow")
        for name in (str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names))
    ]
    return ast.dump(tree), [name for name in names if _path(name).exists()]
