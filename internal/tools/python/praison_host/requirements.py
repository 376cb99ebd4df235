"""Whether the packages that a recipe asks for, or imports, are there."""

from __future__ import annotations

import ast
import glob
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from .problems import absent
from .standins import MODULES


class Site:
    """The packages of another interpreter, as its folders show them. Nothing in those is run."""

    def __init__(self, folders: list[str]) -> None:
        self.folders, self._editable = list(folders), ""
        for folder in folders:
            for path in glob.glob(os.path.join(glob.escape(folder), "*.pth")):
                self.folders += [os.path.join(folder, line) for line in text_of(path).splitlines() if line]
            self._editable += "".join(map(text_of, glob.glob(os.path.join(glob.escape(folder), "_*editable*.py"))))

    def has(self, package: str) -> bool:
        folders = list(filter(os.path.isdir, self.folders))
        found = package in sys.modules or importlib.util.find_spec(package) or PathFinder.find_spec(package, folders)
        return bool(found) or repr(package) in self._editable

    def lacks(self, module: str, name: str = "") -> ModuleNotFoundError | None:
        """What `from module import name` would raise for want of a package."""
        package = module.partition(".")[0]
        if self.has(package):
            return None
        if package not in MODULES:
            return ModuleNotFoundError(f"No module named {package!r}", name=package)
        if module not in MODULES:
            return absent(package, module)
        offered = name in ("", "*", *MODULES[module].split()) or f"{module}.{name}" in MODULES
        return None if offered else absent(package, name)


def text_of(path: str) -> str:
    return Path(path).read_text(errors="replace") if os.path.isfile(path) else ""


def sure_imports(tree: ast.Module) -> Iterator[tuple[str, str, int]]:
    """The module, name and line of each import that a file cannot do without, until it changes sys.path."""
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from ((alias.name, "", node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ((node.module or "", alias.name, node.lineno) for alias in node.names)
        elif re.search(r"\bsys\.(path|modules)\b", ast.unparse(node)):
            return


def installed(requirement: str, site: Site | None) -> bool:
    """Takes a distribution's or a module's name; a version or extras after it are not checked."""
    import importlib.metadata

    name = re.split(r"[^\w.-]", requirement.strip())[0]
    module = name.replace("-", "_").partition(".")[0]
    if module.lower() in (*MODULES, "praisonai") or (module and (site or Site([])).has(module)):
        return True
    found = importlib.metadata.distributions(name=name, path=site.folders if site else sys.path)
    return bool(name) and any(True for _ in found)
