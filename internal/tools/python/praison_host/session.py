"""The recipe's modules as one run has them."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import operator
import os
import sys
import typing
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .analysis import Outline, called_names
from .crew import argument
from .discover import Found, Tool, declared_name, discover, in_groups, innermost, is_tool, module_of
from .hints import Hints, is_model, is_record
from .problems import Problem, absent, report
from .project import Project


def is_standard(module: str) -> bool:
    """Whether a module is Python's or the host's, so that what a file imports from it is no tool of its own."""
    path = getattr(sys.modules.get(module), "__file__", None)
    return not path or (path.startswith(os.path.dirname(os.__file__)) and "-packages" not in path)


class Scope(dict[str, Any]):
    """The names that an annotation may use. One that is imported only for type checkers allows any value."""

    def __missing__(self, name: str) -> Any:
        return getattr(sys.modules["builtins"], name, None) or getattr(typing, name, Any)


def evaluate(text: str, module: str) -> Any:
    try:
        node = ast.parse(text.strip(), mode="eval").body
        if isinstance(node, ast.BinOp):  # X | Y, which Python 3.9 can write but not evaluate
            return typing.Union[tuple(evaluate(ast.unparse(side), module) for side in (node.left, node.right))]
        names = getattr(sys.modules.get(module), "__dict__", {})
        return eval(
            text, {}, Scope({n.id: names[n.id] for n in ast.walk(node) if isinstance(n, ast.Name) and n.id in names})
        )
    except (SyntaxError, TypeError, AttributeError):
        return Any


class Session:
    def __init__(self, project: Project, modules: list[ModuleType]) -> None:
        self._project, self._modules = project, modules
        self._hints = Hints(evaluate)
        self._found = [] if project.package else discover([vars(module) for module in modules], self._owns)
        self._by_name = {name: found for found in reversed(self._found) for name in found.names}
        self._by_name.update({found.names[0]: found for found in reversed(self._found)})
        self._tools: dict[Found, Tool] = {}
        self._assigned: dict[str, Found] = {}

    def _assign(self, tool: dict[str, Any]) -> Found:
        """Gets a tool in the way that a crew's code does."""
        if tool["file"]:
            module = self._modules[self._project.files.index(self._project.path(tool["file"]))]
            value = operator.attrgetter(tool["path"])(module)
        else:
            import pkgutil

            value = pkgutil.resolve_name(tool["path"])
        if tool["args"] is not None:
            value = value(*argument(tool["args"]), **argument(tool["keywords"]))
        if not is_tool(value):
            raise Problem(f"{tool['path']} gives a {type(value).__name__}, which is not a tool")
        return Found(value, [tool["name"]])

    def _owns(self, module: str) -> bool:
        return self._project.owns(getattr(sys.modules.get(module), "__file__", None) or "")

    def _find(self, name: str, imported: bool = True) -> Found | None:
        """With imported, also finds what a file imports from a package, which is a tool only if a recipe lists it."""
        if name in self._project.assigned:
            if name not in self._assigned:
                self._assigned[name] = self._assign(self._project.assigned[name])
            return self._assigned[name]
        for module in self._modules if name not in self._by_name and not name.startswith("_") else []:
            value = getattr(module, name, None)
            renamed = getattr(value, "__name__", "") != name  # by the author, who therefore means it as a tool
            if is_tool(value) and (imported or renamed) and not is_standard(module_of(value)):
                found = self._by_name[name] = Found(value, [name])
                self._by_name.setdefault(found.names[0], found)
                return found
        for found in self._found if name not in self._by_name else []:
            if isinstance(found.target, type) and not declared_name(found.target):
                with contextlib.suppress(Exception):  # reported if the recipe lists the class
                    if name in self._made(found).names:
                        self._by_name[name] = found
        return self._by_name.get(name)

    def tool(self, name: str) -> Tool:
        found = self._find(name)
        if not found:
            raise Problem(f"{name} is gone: the file defined it on an earlier import, and not on this one")
        return self._made(found)

    def _made(self, found: Found) -> Tool:
        if found not in self._tools:
            tool = self._tools[found] = Tool(found, self._hints)
            attributes = {node.attr for node in self._reach(tool)[2] if isinstance(node, ast.Attribute)}
            tool.reads_output = bool(attributes & {"raw", "json_dict", "pydantic"})
        return self._tools[found]

    def describe(self, names: list[str], everything: bool) -> list[dict[str, Any]]:
        names = names + [found.names[0] for found in self._found if set(found.groups) & set(names)]
        if everything:
            names = names + [found.names[0] for found in self._found]
            if self._project.package:
                names += [name for module in self._modules for name in getattr(module, "__all__", [])]
        described: dict[Found | str, dict[str, Any]] = {}
        for name in names:
            found = None
            try:
                found = self._find(name, everything or bool(self._project.package))
                if found and found not in described:
                    described[found] = {"key": name, **self._describe(self.tool(name))}
            except Exception as error:
                also = found.names if found else []
                problem, assigned = report(error, self._project.owns), self._project.assigned.get(name)
                if assigned and not problem["file"]:
                    problem.update(file=self._project.path(assigned["user"]), line=assigned["line"])
                described[found or name] = {"name": name, "also": also, "problem": problem}
        return [each for found, tool in described.items() for each in in_groups(tool, found)]

    def _describe(self, tool: Tool) -> dict[str, Any]:
        described = tool.describe()
        outline, start, nodes = self._reach(tool)
        if not outline or not start:
            return described
        namespace = getattr(sys.modules.get(module_of(tool.target)), "__dict__", {})
        for name in called_names(nodes):
            value = namespace.get(name.id)
            kind = value if isinstance(value, type) else type(value)
            if package := vars(kind).get("stands_in_for"):
                described["problem"] = report(absent(package, kind.__name__), self._project.owns)
                described["problem"].update(file=outline.path, line=name.lineno)
        at = {"file": outline.path, "line": start.lineno}
        warnings = list(self._lacking(outline, nodes))
        if getattr(tool.target, "result_as_answer", False):
            warnings.append({**at, "text": "sets result_as_answer, but its result goes to the model like any other"})
        return {**described, **at, "warnings": warnings}

    def _reach(self, tool: Tool) -> tuple[Outline | None, ast.stmt | None, list[ast.AST]]:
        """The file and the definition of a tool, and the code there that a call can run."""
        written = innermost(tool.target)
        if not self._owns(module_of(written)):
            return None, None, []
        outline = self._project.outline(sys.modules[module_of(written)].__file__ or "")
        start: ast.stmt | None = outline.definitions.get(getattr(written, "__name__", ""))
        if hasattr(written, "__code__"):
            start = outline.function_at(written.__code__.co_firstlineno)
        owner = outline.definitions.get(getattr(written, "__qualname__", "").partition(".")[0])
        return outline, start, outline.reach({node for node in (start, owner) if node})

    def _lacking(self, outline: Outline, nodes: list[ast.AST]) -> Iterator[dict[str, Any]]:
        """The imports inside functions that would fail."""
        for node in nodes:
            if not isinstance(node, (ast.Import, ast.ImportFrom)) or vars(node).get("level"):
                continue
            for alias in node.names:
                module = node.module or "" if isinstance(node, ast.ImportFrom) else alias.name
                package = module.partition(".")[0]
                spec = getattr(sys.modules.get(package), "__spec__", None)
                if package not in sys.modules:
                    spec = importlib.util.find_spec(package)
                elif not spec:
                    continue
                offers = getattr(spec and spec.loader, "offers", None)
                if not spec or (offers and not offers(module, alias.name if module != alias.name else "")):
                    text = f"imports {package} when it is called, and that is not installed"
                    yield {"text": text, "file": outline.path, "line": node.lineno}

    def output_class(self, name: str) -> Any:
        for module in self._modules:
            value = vars(module).get(name)
            if isinstance(value, type) and (is_model(value) or is_record(value)):
                return value
        message = f"there is no pydantic model, dataclass or TypedDict named {name}"
        raise Problem(message, self._project.files[0])
