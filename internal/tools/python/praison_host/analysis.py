"""What a file's syntax tells: which code a tool can reach, and what that code does."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from .problems import Problem

Function = (ast.FunctionDef, ast.AsyncFunctionDef)
Definition = (*Function, ast.ClassDef)

FRAMEWORKS = ("praisonai", "praisonaiagents", "crewai", "omnicoreagent")
STARTS = {"start", "astart", "run", "arun", "chat", "achat", "launch", "main", "kickoff", "kickoff_async"}
STARTS |= {"akickoff", "kickoff_for_each", "kickoff_for_each_async"}
RUNNERS = ("Agent", "Agents", "AgentTeam", "AgentFlow", "AgentManager", "Workflow", "Crew", "PraisonAI")


def is_main_guard(node: ast.If) -> bool:
    return ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__")


def on_import(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Walks what an import runs. Definitions are yielded but not entered."""
    for node in nodes:
        if isinstance(node, ast.If) and is_main_guard(node):
            yield from on_import(node.orelse)
            continue
        yield node
        if not isinstance(node, (*Definition, ast.Lambda)):
            yield from on_import(ast.iter_child_nodes(node))


def root_name(node: ast.AST) -> str:
    """The variable that a chain such as a.b[0].c() begins with."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def called_names(nodes: list[ast.AST]) -> Iterator[ast.Name]:
    """The globals that some code calls, or calls a method of."""
    local = {n.arg for n in nodes if isinstance(n, ast.arg)}
    local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    for node in nodes:
        if isinstance(node, ast.Call):
            name = node.func.value if isinstance(node.func, ast.Attribute) else node.func
            if isinstance(name, ast.Name) and name.id not in local:
                yield name


def first_line(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> int:
    return node.decorator_list[0].lineno if node.decorator_list else node.lineno


class Outline:
    def __init__(self, path: str, tree: ast.Module) -> None:
        self.path, self.tree = path, tree
        self._top = list(on_import(tree.body))
        self.definitions = {node.name: node for node in self._top if isinstance(node, Definition)}
        self._by_line: dict[int, ast.stmt] = {}

    def function_at(self, line: int) -> ast.stmt | None:
        """The function whose code object begins at a line."""
        if not self._by_line:
            self._by_line = {first_line(node): node for node in self.definitions.values()}
        if line not in self._by_line:
            self._by_line.update({first_line(n): n for n in ast.walk(self.tree) if isinstance(n, Function)})
        return self._by_line.get(line)

    def reach(self, start: Iterable[ast.AST]) -> list[ast.AST]:
        """Every node under start, and under the file's functions and classes that those name, and so on."""
        nodes: list[ast.AST] = []
        reached = list(start)
        for definition in reached:  # grows on the way
            inside = list(ast.walk(definition))
            named = {n.id for n in inside if isinstance(n, ast.Name)} - {
                n.arg for n in inside if isinstance(n, ast.arg)
            }
            more = (self.definitions[name] for name in sorted(named & self.definitions.keys()))
            reached.extend([each for each in more if each not in reached])
            nodes += inside
        return nodes

    def refuse_agents(self) -> None:
        """Raises if importing the file would set an agent to work."""
        calls = self._calls_on_import()
        starts = [call for call in calls if isinstance(call.func, ast.Attribute) and call.func.attr in STARTS]
        if not starts:
            return
        holders: set[str] = set()  # names of agent classes, of their objects, and of functions that make one
        everything = list(ast.walk(self.tree))
        for node in everything:
            if isinstance(node, ast.ImportFrom) and (node.module or "").split(".")[0] in FRAMEWORKS:
                holders |= {alias.asname or alias.name for alias in node.names if alias.name.endswith(RUNNERS)}
                holders |= set(RUNNERS) if node.names[0].name == "*" else set()
            elif isinstance(node, ast.Import):
                holders |= {a.asname or a.name.split(".")[0] for a in node.names if a.name.split(".")[0] in FRAMEWORKS}
        for name, definition in self.definitions.items():
            if any(isinstance(n, ast.Call) and root_name(n) in holders for n in ast.walk(definition)):
                holders.add(name)
        for node in everything:
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value and root_name(node.value) in holders:
                holders |= set(map(root_name, node.targets if isinstance(node, ast.Assign) else [node.target]))
        for call in starts:
            if root_name(call) in holders:
                hint = 'move it under `if __name__ == "__main__":`'
                raise Problem(f"{ast.unparse(call.func)}() starts an agent on import", self.path, call.lineno, hint)

    def _calls_on_import(self) -> list[ast.Call]:
        calls = [node for node in self._top if isinstance(node, ast.Call)]
        seen = set()
        for call in calls:  # grows on the way
            name = call.func.id if isinstance(call.func, ast.Name) else ""
            if isinstance(self.definitions.get(name), Function) and name not in seen:
                seen.add(name)
                calls.extend(node for node in on_import(self.definitions[name].body) if isinstance(node, ast.Call))
        return calls
