"""Finds the tools in a module, in every style, by their shape: a package's real classes and our stand-ins fit alike."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from . import docstring
from .hints import EMPTY, Field, Hints, Schema, is_model, is_record
from .patterns import portable
from .problems import Problem
from .values import TaskOutput, plain

LISTS = ("TOOLS", "tools")
PACKAGES = ("praison_host", "praisonaiagents", "praisonai_tools", "crewai", "crewai_tools", "omnicoreagent")


def is_base_tool(cls: type) -> bool:
    return any(base.__name__ == "BaseTool" for base in cls.__mro__)


def is_declared(value: Any) -> bool:
    """Whether a value is a tool object, which has a name of its own."""
    kind = type(value)
    return is_base_tool(kind) or (kind.__name__ == "Tool" and hasattr(value, "inputSchema"))


def is_function(value: Any) -> bool:
    if isinstance(value, type) or not callable(value):
        return False
    return inspect.isroutine(value) or isinstance(value, functools.partial) or hasattr(value, "__wrapped__")


def method(cls: type) -> str:
    """The name of the method that does a BaseTool's work; "" if the class leaves it to its subclasses."""
    for name in ("_run", "run", "_arun"):
        owner = next((base for base in cls.__mro__ if name in vars(base)), None)
        if owner and owner.__name__ != "BaseTool" and not getattr(getattr(cls, name), "__isabstractmethod__", False):
            return name
    return ""


def wrapped(value: Any) -> Any:
    """The function that a tool object was made of, if any."""
    names = ("function", "_func", "func", "coroutine")
    if type(value).__module__.startswith((*PACKAGES, "langchain")):
        return next((getattr(value, name) for name in names if callable(getattr(value, name, None))), None)
    return None


def innermost(value: Any) -> Any:
    """The function or class that an author wrote."""
    if is_declared(value):
        value = wrapped(value) or type(value)
    while isinstance(value, functools.partial):
        value = value.func
    return value if isinstance(value, type) else inspect.unwrap(getattr(value, "__func__", value))


def mend(function: Any) -> None:
    """Does what a decorator left out by not using functools.wraps, so that the signature shows through it."""
    code = function.__code__ if inspect.isfunction(function) and not hasattr(function, "__wrapped__") else None
    if code and code.co_flags & inspect.CO_VARKEYWORDS and not code.co_argcount + code.co_kwonlyargcount:
        inside = [each for each in inspect.getclosurevars(function).nonlocals.values() if inspect.isfunction(each)]
        if len(inside) == 1 and inside[0] is not function:
            mend(inside[0])
            functools.update_wrapper(function, inside[0])


def declared_name(value: Any) -> str:
    name = getattr(value, "name", None)
    if is_model(value) and "name" in value.model_fields:
        name = value.model_fields["name"]
    name = getattr(name, "default", name)
    return name if isinstance(name, str) else ""


def safe_name(name: str) -> str:
    """A name that every provider accepts: "Order Lookup" becomes order_lookup."""
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        return name
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:64]


class Found:
    """A tool's names and its object, before anything is made of it."""

    def __init__(self, target: Any, names: Iterable[str]) -> None:
        self.target = target
        self.groups: list[str] = []  # the variables of the registries that hold it
        mend(target)
        declared = declared_name(target) if isinstance(target, type) or is_declared(target) else ""
        written = innermost(target).__name__ if is_declared(target) else ""
        self.names = [name for name in (safe_name(declared), declared, *names, written) if name and name[0] not in "<_"]


def is_registry(value: Any) -> bool:
    return any(base.__name__ == "ToolRegistry" for base in type(value).__mro__) and hasattr(value, "list_tools")


def members(variable: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The tools in a registry, or in a list or dict named TOOLS, with their names there."""
    if is_registry(value):
        yield from (("", tool) for tool in value.list_tools() if is_declared(tool))
    elif variable in LISTS and isinstance(value, dict):
        yield from ((name, tool) for name, tool in value.items() if isinstance(name, str))
    elif variable in LISTS and isinstance(value, (list, tuple)):
        yield from ((getattr(tool, "__name__", ""), tool) for tool in value)


def is_tool(value: Any) -> bool:
    if isinstance(value, type):
        return is_base_tool(value) and bool(method(value))
    return is_declared(value) or is_function(value)


def discover(namespaces: list[dict[str, Any]], own: Callable[[str], bool]) -> list[Found]:
    """The tools of some modules, most explicit first. own says whether a module is the recipe's."""
    declared: list[tuple[str, Any]] = []
    bare: list[tuple[str, Any]] = []
    for namespace in namespaces:
        for variable, value in list(namespace.items()):
            for name, tool in members(variable, value):
                # A built-in that the file only hands on is resolved as the built-in, under the guard.
                if is_tool(tool) and (is_declared(tool) or not module_of(tool).startswith(PACKAGES)):
                    (declared if is_declared(tool) else bare).append((name, tool))
            if variable.startswith("_") or not is_tool(value):
                continue
            if is_declared(value):
                declared.append((variable, value))
            elif own(module_of(value)):
                bare.append((variable, value))
    found: dict[int, Found] = {}
    made: dict[int, Found] = {}  # by the function or class that a tool object was made of
    for name, value in declared + bare:
        same = found.get(id(value)) or made.get(id(value))
        if same:
            same.names.append(name)
            continue
        found[id(value)] = Found(value, [name])
        if is_declared(value):
            made.setdefault(id(wrapped(value) or type(value)), found[id(value)])
    for namespace in namespaces:
        for variable, value in namespace.items():
            for _, tool in members(variable, value) if is_registry(value) else []:
                if id(tool) in found and variable not in found[id(tool)].groups:
                    found[id(tool)].groups.append(variable)
    return [each for each in found.values() if each.names]


def in_groups(described: dict[str, Any], found: Found | str) -> list[dict[str, Any]]:
    """A tool's description, once for each registry that holds it."""
    return [{**described, "group": group} for group in getattr(found, "groups", None) or [""]]


def module_of(value: Any) -> str:
    return getattr(innermost(value), "__module__", None) or ""


class Tool:
    """A tool that is ready to describe and to call."""

    def __init__(self, found: Found, hints: Hints) -> None:
        self._hints = hints
        self.target = target = found.target() if isinstance(found.target, type) else found.target
        own_name = declared_name(target) if is_declared(target) else ""  # __init__ may have set it
        self.names = list(dict.fromkeys(filter(None, [safe_name(own_name), own_name, *found.names])))
        self.function = target
        self.uses = 0  # counted only under a max_usage_count
        self.reads_output = False  # its first argument is used as a guardrail's TaskOutput
        description = None
        if is_declared(target):
            self.function = wrapped(target) or getattr(target, method(type(target)) or "run")
            description = getattr(target, "description", None)
        self._parameters = list(inspect.signature(self.function).parameters.values())
        self._open = any(each.kind is each.VAR_KEYWORD for each in self._parameters)
        module = module_of(self.function)
        self._fields = [
            Field(each.name, each.annotation, each.default, module)
            for each in self._parameters
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and "Injected[" not in str(each.annotation)
        ]
        model = getattr(target, "args_schema", None) if self._open or not wrapped(target) else None
        self._model = model if isinstance(model, type) and (is_model(model) or is_record(model)) else None
        self._doc = innermost(self.function).__doc__
        self._description = description if isinstance(description, str) and description else self._doc

    def describe(self) -> dict[str, Any]:
        explicit = getattr(self.target, "inputSchema", None) or getattr(type(self.target), "parameters", None)
        schema: Schema = self._hints.schema(self._model, "") if self._model else {}
        if isinstance(explicit, dict):
            schema = plain(explicit)
        elif not schema.get("properties"):
            self._model = None
            schema = self._hints.object(self._fields)
            if self._open:
                schema["additionalProperties"] = True
        properties = schema.get("properties", {})
        for name, text in docstring.parse(self._doc, set(properties))[1].items():
            if text and isinstance(properties[name], dict):
                properties[name].setdefault("description", text)
        target, written = self.target, inspect.unwrap(self.function)
        hints = getattr(target, "annotations", None)  # as in MCP
        hinted = hints.get("readOnlyHint") if isinstance(hints, dict) else getattr(hints, "readOnlyHint", None)
        docs = self._doc, self._description, innermost(target).__doc__
        return {
            "name": self.names[0],
            "also": self.names[1:],
            "description": docstring.parse(self._description or innermost(target).__doc__, set(properties))[0],
            "schema": schema if isinstance(explicit, dict) else portable(schema),
            "async": inspect.iscoroutinefunction(written) or inspect.isasyncgenfunction(written),
            "approval": bool(is_declared(target) and getattr(target, "requires_approval", False)),
            "readonly": hinted is True or any(map(docstring.is_readonly, docs)),
        }

    def call(self, given: dict[str, Any]) -> Any:
        if limit := getattr(self.target, "max_usage_count", None):
            self.uses += 1
            if self.uses > limit:
                raise Problem(f"{self.names[0]} has been used as often as its max_usage_count allows")
        if is_model(self._model) and self._model.model_fields:  # type: ignore[union-attr]
            given = self._model.model_validate(given).model_dump()  # type: ignore[union-attr]
        arguments = self._hints.arguments(given, self._fields)
        for field in self._fields:
            if field.name not in arguments and field.note is not None and not field.required:
                arguments[field.name] = field.factory() if field.default is EMPTY else field.default  # type: ignore[misc]
        if self.reads_output and self._fields and isinstance(arguments.get(self._fields[0].name), str):
            arguments[self._fields[0].name] = TaskOutput(arguments[self._fields[0].name])
        leading = [arguments.pop(p.name, p.default) for p in self._parameters if p.kind is p.POSITIONAL_ONLY]
        result = self.function(*leading, **arguments)
        return collect(result) if inspect.isasyncgen(result) else result


async def collect(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]
