"""Modules that stand in for the agent frameworks where those are not installed."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .channel import Channel
from .problems import absent

_PRAISON = "tool FunctionTool BaseTool ToolResult"
# These can be imported and made, but need the real package to work.
IDLE = (
    "Agent Agents PraisonAIAgents AgentTeam AgentFlow Workflow Task Crew Process LLM "
    "AudioAgent ImageAgent VideoAgent OmniCoreAgent MemoryRouter EventRouter"
)
_WEB = "tavily_search tavily_extract TavilyTool Crawl4AITool"
_FILES = "read_file write_file list_files get_file_info move_file delete_file"
_BRIDGED = {
    "file_tools": _FILES,
    "edit_tools": "edit_file",
    "search_tools": "grep glob",
    "shell_tools": "execute_command",
    "duckduckgo_tools": "internet_search duckduckgo",
    "web_search": "search_web",
    "web_crawl_tools": "web_crawl crawl_web",
    "web_crawl": "web_crawl crawl_web",
    "tavily_tools": "tavily_search tavily_extract",
    "python_tools": "analyze_code lint_code",
    "memory": "store_memory search_memory",
    "learning": "store_learning search_learning",
}

# What each module offers.
MODULES = {
    "praisonaiagents": f"{_PRAISON} {IDLE} TaskOutput VisionAgent OCRAgent CodeAgent",
    "praisonaiagents.main": "TaskOutput",
    "praisonaiagents.tools": " ".join([_PRAISON, "web_search", *_BRIDGED.values()]),
    "praisonaiagents.tools.base": "BaseTool ToolResult",
    "praisonaiagents.tools.decorator": "tool FunctionTool",
    **{f"praisonaiagents.tools.{name}": offers for name, offers in _BRIDGED.items()},
    "praisonai_tools": f"{_PRAISON} {_WEB}",
    "praisonai_tools.tools": f"{_PRAISON} {_WEB}",
    "crewai": f"{IDLE} TaskOutput",
    "crewai.tasks": "TaskOutput",
    "crewai.tasks.task_output": "TaskOutput",
    "crewai.tools": "tool BaseTool",
    "crewai.tools.base_tool": "tool BaseTool",
    "crewai_tools": "tool BaseTool",
    "omnicoreagent": "Tool ToolRegistry OmniCoreAgent MemoryRouter EventRouter",
    "omnicoreagent.core": "",
    "omnicoreagent.core.tools": "Tool ToolRegistry",
    "omnicoreagent.core.tools.local_tools_registry": "Tool ToolRegistry",
}


class Finder:
    """The last finder that Python asks, so a real package always wins."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def install(self) -> None:
        sys.meta_path.append(self)

    def offers(self, module: str, name: str) -> bool:
        """Whether `from module import name` gives something that works."""
        works = name in MODULES.get(module, "").split() and name not in IDLE.split()
        return works or f"{module}.{name}".rstrip(".") in MODULES

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package not in MODULES or (name != package and sys.modules[package].__loader__ is not self):  # type: ignore[comparison-overlap]
            return None
        if name not in MODULES:
            raise absent(package, name)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__all__=MODULES[module.__name__].split())

    def value(self, module: str, name: str) -> Any:
        from . import styles

        package = module.partition(".")[0]
        if name not in MODULES[module].split():
            if f"{module}.{name}" in MODULES:
                return importlib.import_module(f"{module}.{name}")
            raise absent(package, name)
        if name in IDLE.split():
            return styles.unavailable(package, name)
        if hasattr(styles, name):
            return getattr(styles, name)
        from .bridge import Bridge

        bridge = Bridge(self._channel, package)
        if hasattr(bridge, name):
            return getattr(bridge, name)
        from . import classes

        value = getattr(classes, name)
        return type(name, (value,), {"bridge": bridge}) if isinstance(value, type) else value


class StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return vars(self)["__loader__"].value(self.__name__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module tools.web_crawl must not hide the function tools.web_crawl.
        if not isinstance(value, StandIn):
            super().__setattr__(name, value)
