"""Lists a file's tools without running it.

The file's declarations are copied into empty functions and classes, which are then searched as a real module is.
No text of the file is evaluated, and no module that it names is imported unless TYPES has it. The
only things that are ever called are our own stand-ins.
"""

from __future__ import annotations

import ast
import enum
import functools
import importlib
import inspect
import os
import re
import sys
import typing
from collections import ChainMap
from collections.abc import MutableMapping
from types import MethodType, SimpleNamespace
from typing import Any

from . import styles
from .analysis import Function, called_names, is_main_guard, root_name
from .discover import LISTS, Found, Tool, discover, in_groups, innermost, is_declared, is_tool
from .hints import EMPTY, Hints
from .problems import absent, report
from .project import Project
from .requirements import Site, sure_imports
from .standins import IDLE, MODULES

Names = MutableMapping[str, Any]

GENERICS = "Any Annotated Dict FrozenSet Iterable List Literal Mapping NotRequired Optional Sequence Set Tuple Union"
TYPES = {
    "builtins": "str int float bool bytes list dict set frozenset tuple",
    "typing": GENERICS,
    "collections.abc": "Iterable Mapping Sequence",
    "datetime": "date datetime time",
    "decimal": "Decimal",
    "enum": "Enum IntEnum StrEnum auto",
    "pathlib": "Path",
    "uuid": "UUID",
}
DECLARING = ("tool", "FunctionTool", "Tool", "ToolRegistry", "register", "register_tool", "decorate", "merge")
MAX_STEPS = 1_000_000  # of one file; names that repeat one another could otherwise describe a value of any size


class Unknown:
    """A value that only running the file would give."""

    def __init__(self, origin: str = "") -> None:
        self.origin = origin  # the dotted name that it was imported by


class Record:
    """The base of a dataclass, TypedDict, NamedTuple or pydantic model."""

    _fields = ()


def field(default: Any = ..., **options: Any) -> SimpleNamespace:
    factory = list if "default_factory" in options else None
    return SimpleNamespace(**{**options, "default": default, "default_factory": factory, "metadata": None})


def known(dotted: str) -> Any:
    """What an imported name means here."""
    module, _, name = dotted.replace("typing_extensions.", "typing.").rpartition(".")
    if name in TYPES.get(module, "").split():
        return getattr(importlib.import_module(module), name, Unknown(dotted))
    if name in styles.__all__ and name in MODULES.get(module, "").split():
        return getattr(styles, name)
    if name in ("BaseModel", "TypedDict", "NamedTuple"):
        return Record
    return field if dotted in ("pydantic.Field", "dataclasses.field") else Unknown(dotted)


def has_unknown(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_unknown, value.values()))
    return any(map(has_unknown, value)) if isinstance(value, (list, tuple)) else isinstance(value, Unknown)


class Reader:
    def __init__(self, project: Project, site: Site) -> None:
        self.project, self._site = project, site
        self.modules: dict[str, File] = {}
        self.unknown: dict[tuple[str, int], str] = {}
        self.places: dict[Any, tuple[str, int]] = {}

    def listing(self) -> dict[str, Any]:
        files = [self.read(self.project.module_name(path), path) for path in self.project.files]
        hints = Hints(lambda text, module: self.modules[module].hint(text) if module in self.modules else Any)
        tools, own = [], discover([file.names for file in files], self.modules.__contains__)
        for name, tool in self.project.assigned.items():
            user = self.project.path(tool["user"])
            value = (
                files[self.project.files.index(self.project.path(tool["file"]))].find(tool["path"])
                if tool["file"]
                else None
            )
            same = next((each for each in own if value is each.target or value is innermost(each.target)), None)
            if same:
                same.names.append(name)
            elif is_tool(value):
                own.append(Found(value, [name]))
            else:
                about = f"{tool['path']}, which is described when it is loaded."
                tools.append(
                    {
                        "name": name,
                        "description": about,
                        "schema": {"type": "object"},
                        "file": user,
                        "line": tool["line"],
                        "problem": None
                        if tool["file"]
                        else self._problem(self._site.lacks(*tool["path"].rpartition(".")[::2]), user, tool["line"]),
                    }
                )
        for found in own:
            if isinstance(found.target, type):
                found.target = found.target.__new__(found.target)  # type: ignore[call-overload]
            path, line = self.places.get(innermost(found.target), ("", 0))
            problem = self._idle_agent(innermost(found.target), path)
            tools += in_groups({**Tool(found, hints).describe(), "file": path, "line": line, "problem": problem}, found)
        unknown = [{"file": path, "line": line, "reason": reason} for (path, line), reason in self.unknown.items()]
        lacking = [
            self._problem(self._site.lacks(module, name), path, line)
            for path in self.project.files
            for module, name, line in sure_imports(self.project.outline(path).tree)
        ]
        read = self.project.read_files()
        return {"tools": tools, "unknown": unknown, "files": read, "lacking": list(filter(None, lacking))}

    def _problem(self, error: Exception | None, path: str, line: int) -> dict[str, Any] | None:
        return {**report(error, self.project.owns), "file": path, "line": line} if error else None

    def _idle_agent(self, written: Any, path: str) -> dict[str, Any] | None:
        """The problem of a tool that makes an agent of a package which is not installed."""
        file = self.modules.get(getattr(written, "__module__", ""))
        if not file or not path:
            return None
        outline = self.project.outline(path)
        start = outline.definitions.get(written.__name__)
        for name in called_names(outline.reach([start] if start else [])):
            value = file.names.get(name.id)
            package, _, kind = value.origin.partition(".") if isinstance(value, Unknown) else ("", "", "")
            if package in MODULES and kind in IDLE.split() and not self._site.has(package):
                return self._problem(absent(package, kind), path, name.lineno)
        return None

    def read(self, name: str, path: str) -> File:
        if name not in self.modules:
            file = self.modules[name] = File(self, name, path)
            file.block(self.project.outline(path).tree.body, file.names)
        return self.modules[name]

    def local(self, name: str) -> File | None:
        """The recipe's own module of that name, if it has one."""
        for root in self.project.roots if name and name not in getattr(sys, "stdlib_module_names", ()) else []:
            stem = os.path.join(root, *name.split("."))
            for path in (os.path.join(stem, "__init__.py"), stem + ".py"):
                if os.path.isfile(path):
                    return self.read(name, path)
        return None


class File:
    def __init__(self, reader: Reader, name: str, path: str) -> None:
        self._reader, self._name, self._path = reader, name, path
        self.names: dict[str, Any] = {}
        self._steps = 0

    def find(self, path: str) -> Any:
        """A variable of the file, or of one of its classes."""
        name, *attributes = path.split(".")
        value = self.names.get(name)
        for attribute in attributes:
            value = getattr(value, attribute, None) if isinstance(value, type) else None
        return value

    def _doubt(self, node: ast.stmt | ast.expr, reason: str) -> None:
        self._reader.unknown.setdefault((self._path, node.lineno), reason)

    def block(self, body: list[ast.stmt], names: Names) -> Any:
        """Follows some statements, and gives the value of their return."""
        for node in body:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    names[alias.asname or module] = self._reader.local(module) or Unknown(module)
            elif isinstance(node, ast.ImportFrom):
                self._import(node, names)
            elif isinstance(node, Function):
                names[node.name] = self._decorate(node, self._function(node, names), names)
            elif isinstance(node, ast.ClassDef):
                names[node.name] = self._class(node, names)
            elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                self._assign(node, node.value, names)
            elif isinstance(node, ast.Return) and node.value:
                return self.value(node.value, names)
            elif isinstance(node, ast.If):
                self.block(node.orelse + ([] if is_main_guard(node) else node.body), names)
            elif isinstance(node, ast.Try):
                handlers = [statement for handler in node.handlers for statement in handler.body]
                self.block(handlers + node.body + node.orelse + node.finalbody, names)
            elif isinstance(node, ast.With):
                self.block(node.body, names)
            elif not isinstance(node, ast.Expr) or isinstance(self.value(node.value, names), Unknown):
                self._suspect(node, names)
        return Unknown()

    def _suspect(self, node: ast.stmt, names: Names) -> None:
        """Notes code that was passed over, if it handles something that makes or holds tools."""
        for inner in self._reader.project.outline(self._path).reach([node]):
            if not isinstance(inner, ast.Name):
                continue
            value = names.get(inner.id)
            makes = isinstance(value, styles.ToolRegistry) or value is styles.tool or value is styles.Tool
            if makes or inner.id in ("globals", "setattr", "exec", "TOOLS"):
                self._doubt(node, "this code can add tools when it runs")

    def _import(self, node: ast.ImportFrom, names: Names) -> None:
        package = self._name.split(".") + ([""] if self._path.endswith("__init__.py") else [])
        module = ".".join(filter(None, [*(package[: -node.level] if node.level else []), node.module]))
        local = self._reader.local(module)
        for alias in node.names:
            if alias.name != "*":
                dotted = f"{module}.{alias.name}"
                value = local.names.get(alias.name) if local else None
                value = names[alias.asname or alias.name] = value or self._reader.local(dotted) or known(dotted)
                offered = alias.name in MODULES.get(module, "").split()
                if isinstance(value, Unknown) and re.search(r"(^|[._])tools\b", module) and not offered:
                    self._doubt(node, f"{alias.name} is imported from {module}")
            elif local:
                names.update({name: value for name, value in local.names.items() if not name.startswith("_")})
            elif module in TYPES or module in MODULES:
                names.update({name: known(f"{module}.{name}") for name in {**TYPES, **MODULES}[module].split()})
            else:
                self._doubt(node, f"everything is imported from {module}")

    def _assign(self, node: ast.Assign | ast.AnnAssign, source: ast.expr, names: Names) -> None:
        value = self.value(source, names)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not isinstance(target, ast.Name):
                self._suspect(node, names)
                continue
            names[target.id] = value
            if target.id in LISTS and self._hides_tools(value):
                self._doubt(node, f"{target.id} holds something that is made when the file runs")
            elif (
                isinstance(value, Unknown)
                and isinstance(source, ast.Call)
                and not (value.origin or target.id[0] == "_")
            ):
                self._suspect(node, names)
                maker = self._reader.project.outline(self._path).definitions.get(root_name(source))
                nests = isinstance(maker, Function) and any(isinstance(n, Function) for n in maker.body)
                if nests or re.search(r"Tool|partial", ast.unparse(source.func)):
                    self._doubt(node, f"{target.id} is made when the file runs")

    def _hides_tools(self, value: Any) -> bool:
        items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
        return any(isinstance(item, Unknown) and item.origin.rpartition(".")[0] not in MODULES for item in items)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, names: Names) -> Any:
        args, kinds = node.args, inspect.Parameter
        leading = args.posonlyargs + args.args
        defaults = [None] * (len(leading) - len(args.defaults)) + list(args.defaults) + args.kw_defaults
        parameters = [
            kinds(
                arg.arg,
                kinds.POSITIONAL_OR_KEYWORD if arg in leading else kinds.KEYWORD_ONLY,
                default=self.value(default, names) if default else EMPTY,
                annotation=ast.unparse(arg.annotation) if arg.annotation else EMPTY,
            )
            for arg, default in zip(leading + args.kwonlyargs, defaults)
        ] + ([kinds(args.kwarg.arg, kinds.VAR_KEYWORD)] if args.kwarg else [])

        def plain(*given: Any, **_: Any) -> Any:
            if isinstance(node, ast.FunctionDef) and node.name == "get_tool" and given:
                return self.block(node.body, ChainMap({"self": given[0]}, names))
            return Unknown()

        async def coroutine() -> None:
            pass

        empty: Any = coroutine if isinstance(node, ast.AsyncFunctionDef) else plain
        empty.__name__, empty.__module__ = getattr(node, "name", "<lambda>"), self._name
        empty.__doc__ = None if isinstance(node, ast.Lambda) else ast.get_docstring(node)
        empty.__signature__ = inspect.Signature(parameters)
        self._reader.places[empty] = (self._path, node.lineno)
        return empty

    def _decorate(self, node: ast.FunctionDef | ast.AsyncFunctionDef, function: Any, names: Names) -> Any:
        """Applies the frameworks' decorators. Any other is taken to keep the function as it is."""
        for decorator in reversed(node.decorator_list):
            result = self._call(decorator, self.value(decorator, names), [function], {})
            if not isinstance(result, Unknown):
                function = result
            elif isinstance(decorator, ast.Name) and decorator.id == "staticmethod":
                function = staticmethod(function)
            elif isinstance(decorator, ast.Call) and decorator.args and isinstance(names.get("TOOLS"), dict):
                name = self.value(decorator.args[0], names)  # a decorator of the file's own that fills TOOLS
                if isinstance(name, str) and "tool" in root_name(decorator):
                    names["TOOLS"][name] = function
        return function

    def _class(self, node: ast.ClassDef, names: Names) -> Any:
        bases = [self.value(base, names) for base in node.bases]
        written: dict[str, Any] = {}
        self.block(node.body, ChainMap(written, names))
        body = {name: value for name, value in written.items() if not name.startswith("__")}
        if any(isinstance(base, enum.EnumMeta) for base in bases):
            members = {k: v for k, v in body.items() if isinstance(v, (str, int, float, enum.auto)) and k[0] != "_"}
            kind: Any = next(base for base in bases if isinstance(base, enum.EnumMeta))
            return self._try(node, lambda: kind(node.name, members))
        hints = {n.target.id: n for n in node.body if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)}
        body.update(self._set_up(node, names), __module__=self._name, __doc__=ast.get_docstring(node))
        body["__annotations__"] = {name: ast.unparse(each.annotation) for name, each in hints.items()}
        if any(keyword.arg == "total" for keyword in node.keywords):
            body["__optional_keys__"] = tuple(hints)
        bases = [
            b for b in bases if b in (Record, styles.BaseTool) or (isinstance(b, type) and b in self._reader.places)
        ]
        if not bases and any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list):
            bases = [Record]
        if not bases and any("Tool" in ast.unparse(base) for base in node.bases):
            self._doubt(node, f"{node.name} extends a class of a package")
        if any(issubclass(base, styles.BaseTool) for base in bases) and isinstance(body.get("name"), Unknown):
            self._doubt(node, f"the name of {node.name} is computed")
        cls = self._try(node, lambda: type(node.name, tuple(bases), body))
        self._reader.places[cls] = (self._path, node.lineno)
        return cls

    def _set_up(self, node: ast.ClassDef, names: Names) -> Names:
        """The name and description that a class's __init__ sets."""
        found = {}
        for inner in (n for f in node.body if getattr(f, "name", "") == "__init__" for n in ast.walk(f)):
            if isinstance(inner, ast.Assign) and ast.unparse(inner.targets[0]).startswith("self."):
                found[ast.unparse(inner.targets[0])[5:]] = inner.value
            elif isinstance(inner, ast.Call) and root_name(inner) == "super":
                found.update({keyword.arg or "": keyword.value for keyword in inner.keywords})
        return {key: self.value(found[key], names) for key in ("name", "description", "args_schema") if key in found}

    def _try(self, node: ast.stmt | ast.expr, make: typing.Callable[[], Any]) -> Any:
        try:
            return make()
        except (TypeError, ValueError, AttributeError, RecursionError):
            self._doubt(node, "this can be known only by running it")
            return Unknown()

    def hint(self, source: str | ast.expr, names: Names | None = None) -> Any:
        """An annotation's type. Text within it stays text until it is asked for in turn."""
        names = self.names if names is None else names
        try:
            node = ast.parse(source.strip(), mode="eval").body if isinstance(source, str) else source
            if isinstance(node, ast.BinOp):
                return typing.Union[self.hint(node.left, names), self.hint(node.right, names)]
            if isinstance(node, ast.Subscript):
                generic = self.value(node.value, names)
                items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
                args = tuple(self.hint(item, names) for item in items)
                if getattr(generic, "__module__", "") in TYPES:
                    return generic[args[0] if len(args) == 1 else args]
                return Any
            value = self.value(node, names)
        except (SyntaxError, TypeError, ValueError, KeyError):
            return Any
        return Any if isinstance(value, Unknown) else value

    def value(self, node: ast.expr, names: Names) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return self._counted(names[node.id]) if node.id in names else known("builtins." + node.id)
        if isinstance(node, (ast.List, ast.Tuple)):
            return [self.value(item, names) for item in node.elts]
        if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
            return {self.value(k, names): self.value(v, names) for k, v in zip(node.keys, node.values) if k}
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            number = self.value(node.operand, names)
            return -number if isinstance(number, (int, float)) else Unknown()
        if isinstance(node, ast.Subscript) or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr)):
            hint = self.hint(node, names)
            return Unknown() if hint is Any else hint
        if isinstance(node, ast.Lambda):
            return self._function(node, names)
        if isinstance(node, ast.Attribute):
            return self._attribute(self.value(node.value, names), node.attr)
        if isinstance(node, ast.Call) and all(keyword.arg for keyword in node.keywords):
            args = [self.value(arg, names) for arg in node.args]
            options = {keyword.arg or "": self.value(keyword.value, names) for keyword in node.keywords}
            return self._call(node, self.value(node.func, names), args, options)
        return Unknown()

    def _counted(self, value: Any) -> Any:
        pending = [value]
        while pending and self._steps < MAX_STEPS:
            self._steps += 1
            item = pending.pop()
            if isinstance(item, (list, dict)):
                pending.extend(item.values() if isinstance(item, dict) else item)
            else:
                pending.extend(typing.get_args(item))
        return Unknown() if pending else value

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, File):
            return owner.names.get(name, Unknown())
        if isinstance(owner, Unknown):
            return known(f"{owner.origin}.{name}") if owner.origin else owner
        if isinstance(owner, enum.EnumMeta):
            members: Any = owner.__members__
            return members.get(name, Unknown())
        ours = isinstance(owner, styles.ToolRegistry) or type(owner) in self._reader.places
        return getattr(owner, name, Unknown()) if ours and not name.startswith("__") else Unknown()

    def _call(self, node: ast.expr, callee: Any, args: list[Any], options: Names) -> Any:
        if isinstance(callee, type) and callee in self._reader.places:
            made: Any = callee.__new__(callee)  # type: ignore[call-overload]
            if is_declared(made):
                vars(made).update({key: options[key] for key in ("name", "description") if key in options})
            return made
        if callee is field or callee is enum.auto:
            return self._try(node, lambda: callee(*args, **options))
        function = callee.__func__ if isinstance(callee, MethodType) else callee
        ours = getattr(function, "__module__", "") == styles.__name__ and getattr(function, "__name__", "") in DECLARING
        if ours or isinstance(callee, functools.partial):  # the only partials here are those that tool() returns
            if has_unknown([*args[:1], *args[2:], *(v for k, v in options.items() if k != "description")]):
                self._doubt(node, "the name or the schema of this tool is computed")
                return Unknown()
            return self._try(node, lambda: callee(*args, **options))
        if isinstance(callee, MethodType) and getattr(function, "__name__", "") == "get_tool":
            return self._try(node, callee)
        return Unknown(
            callee.origin if isinstance(callee, Unknown) and callee.origin.partition(".")[2] in IDLE.split() else ""
        )
