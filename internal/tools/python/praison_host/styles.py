"""The classes and decorators with which the agent frameworks declare tools, as far as declaring goes."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any

from .hints import EMPTY, Field
from .problems import absent
from .values import TaskOutput

__all__ = ["BaseTool", "FunctionTool", "TaskOutput", "Tool", "ToolRegistry", "ToolResult", "tool"]


class BaseTool:
    """PraisonAI's subclasses define run. CrewAI's define _run, and have fields as a pydantic model does."""

    name = ""
    description = ""

    def __new__(cls, *_: Any, **__: Any) -> BaseTool:
        self = super().__new__(cls)
        for base in reversed(cls.__mro__[:-1]):
            for name, value in list(vars(base).items()):
                if hasattr(value, "default_factory") and not isinstance(value, dict):
                    field = Field(name, Any, value, "")
                    value = field.factory() if callable(field.factory) else field.default
                if name in getattr(base, "__annotations__", {}) and "ClassVar" not in str(base.__annotations__[name]):
                    vars(self)[name] = copy.copy(value) if isinstance(value, (list, dict, set)) else value
                elif name in vars(self):
                    vars(self)[name] = value
        return self

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)
        lacking = [name for name, value in vars(self).items() if value is EMPTY and not name.startswith("_")]
        if lacking:
            raise TypeError(f"{type(self).__name__} needs a value for {', '.join(lacking)}")
        self.model_post_init(None)

    def model_post_init(self, context: Any, /) -> None:
        pass

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return self._run(*args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.run(*args, **kwargs)


class FunctionTool(BaseTool):
    def __init__(self, func: Callable[..., Any], name: str | None = None, description: str = "", **more: Any) -> None:
        functools.update_wrapper(self, func, updated=())
        self.func, self.name, self.description = func, name or func.__name__, description
        self.max_usage_count, self.result_as_answer = more.get("max_usage_count"), more.get("result_as_answer")
        self.requires_approval = more.get("approval") or more.get("requires_approval")

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        return self.func(*args, **kwargs)


def tool(first: Any = None, **options: Any) -> Any:
    """@tool, @tool("name") and @tool(name=..., description=...)."""
    if callable(first):
        return FunctionTool(first, **options)
    return functools.partial(FunctionTool, **{"name": first, **options})


class ToolResult:
    def __init__(self, output: Any = None, success: bool = True, error: str | None = None, **more: Any) -> None:
        self.output, self.success, self.error = output, success, error
        vars(self).update(more)


class Tool:
    def __init__(
        self, name: str, description: str, inputSchema: Any, function: Callable[..., Any], idempotent: bool = False
    ) -> None:
        self.name, self.description, self.inputSchema, self.function = name, description, inputSchema, function


class ToolRegistry:
    def __init__(self) -> None:
        self.tools: dict[str, Tool] = {}

    def register(self, tool: Any) -> None:
        tool = tool.get_tool() if hasattr(tool, "get_tool") else tool
        if not isinstance(tool, Tool):
            raise TypeError(f"register takes a Tool, or an object with get_tool(), and not {type(tool).__name__}")
        self.tools[tool.name.lower()] = tool

    def register_tool(
        self, name: str | None = None, inputSchema: Any = None, description: str = "", idempotent: bool = False
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
            self.register(Tool(name or function.__name__.lower(), description, inputSchema, function))
            return function

        return decorate

    def merge(self, other_registry: ToolRegistry) -> None:
        self.tools.update(other_registry.tools)

    def list_tools(self) -> list[Tool]:
        return list(self.tools.values())

    def get_tool(self, name: str) -> Tool | None:
        return self.tools.get(name.lower())

    async def execute_tool(self, tool_name: str, parameters: dict[str, Any]) -> Any:
        result = self.tools[tool_name.lower()].function(**parameters)
        return await result if inspect.isawaitable(result) else result


def unavailable(package: str, name: str) -> type:
    """An agent class that can be imported and made, as for a file's `__main__` block, but not used."""

    def refuse(_: Any, attribute: str) -> None:
        raise AttributeError(attribute) if attribute.startswith("__") else absent(package, name)

    return type(name, (), {"__init__": lambda *_, **__: None, "__getattr__": refuse, "stands_in_for": package})
