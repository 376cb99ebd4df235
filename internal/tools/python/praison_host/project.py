"""The recipe's own Python files: how they are found and imported."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import io
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any

from .analysis import Outline
from .crew import prune


class Project:
    def __init__(self, spec: dict[str, Any]) -> None:
        self.roots: list[str] = spec.get("roots") or []
        self.files: list[str] = spec.get("files") or []
        self.package: str = spec.get("package", "")  # an installed package, searched in place of files
        partial = spec.get("partial") or {}
        self.assigned: dict[str, dict[str, Any]] = {each["name"]: each for each in partial.get("tools") or []}
        self._builders = [self.path(name) for name in partial.get("builders") or []]
        self._wanted: list[str] = partial.get("wanted") or []
        self._outlines: dict[str, Outline] = {}
        self._loaded: list[str] = []  # the names of the modules, each before those that it imports

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self.roots[-1], name))

    def owns(self, path: str) -> bool:
        """Whether a file is the recipe's, and not a package's in its .venv."""
        return (
            not self.package
            and "site-packages" not in path
            and any(path.startswith(os.path.join(root, "")) for root in self.roots)
            and not path.startswith(os.path.dirname(os.__file__))
        )

    def outline(self, path: str) -> Outline:
        """Parses a file. One that would start an agent on import is refused."""
        if path not in self._outlines:
            with open(path, "rb") as file:
                tree = ast.parse(file.read(), path)
            if path in self._builders and path in self.files:
                prune(tree, self._wanted)
            outline = Outline(path, tree)
            outline.refuse_agents()
            self._outlines[path] = outline
        return self._outlines[path]

    def read_files(self) -> list[str]:
        return sorted(self._outlines)

    def modules(self) -> list[ModuleType]:
        return [sys.modules[name] for name in self._loaded if name in sys.modules]

    def module_name(self, path: str) -> str:
        root = next(root for root in self.roots if path.startswith(os.path.join(root, "")))
        return os.path.splitext(os.path.relpath(path, root))[0].replace(os.sep, ".").removesuffix(".__init__")

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader) and self.owns(spec.origin):
            spec.loader = Loader(name, spec.origin, self)
            self._loaded.append(name)
        return spec

    def load(self, workspace: str) -> list[ModuleType]:
        os.chdir(workspace)
        if self.package:
            spec = importlib.util.find_spec(self.package)
            return [importlib.import_module(self.package)] if spec and spec.origin else []  # a stand-in has no origin
        # The recipe's modules come after the standard library, and before installed packages.
        standard = [i for i, entry in enumerate(sys.path) if entry.startswith(os.path.dirname(os.__file__))]
        after = max(i for i in standard if not sys.path[i].endswith("-packages")) + 1
        sys.path[after:after] = self.roots
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        return [self._run(path) for path in self.files]

    def _run(self, path: str) -> ModuleType:
        name = self.module_name(path)
        if "." in name or name in self._loaded:
            return importlib.import_module(name)
        # By path, because an installed package or a folder may be named "tools" too.
        loader = Loader(name, path, self)
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        self._loaded.append(name)
        sys.argv[:] = [path]
        loader.exec_module(module)
        return module

    def flush(self) -> None:
        """Saves what the recipe's modules wrote to files that they left open, which Python's exit may not."""
        for module in self.modules():
            for value in list(vars(module).values()):
                if issubclass(type(value), io.IOBase) and not value.closed:
                    value.flush()


class Loader(SourceFileLoader):
    """Compiles the checked syntax tree, and leaves no __pycache__ in the recipe."""

    def __init__(self, name: str, path: str, project: Project) -> None:
        super().__init__(name, path)
        self._project = project

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._project.outline(self.path).tree, self.path, "exec", dont_inherit=True)
