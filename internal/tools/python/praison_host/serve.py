"""Answers praison's requests.

All of the recipe's code runs on the main thread, so a database connection that was opened on import works in
every tool. Coroutines run there too, whenever no plain function does.
"""

from __future__ import annotations

import inspect
from collections.abc import Awaitable
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from . import outputs, values
from .channel import Channel, Message, current
from .hints import Hints
from .problems import INVALID, report
from .project import Project
from .session import Session, evaluate
from .standins import Finder

if TYPE_CHECKING:
    import asyncio

    from .fork import Parent


class Server:
    project: Project
    session: Session

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._inbox: SimpleQueue[Message | None] = SimpleQueue()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._parent: Parent | None = None
        self.project = Project({})

    def run(self) -> None:
        if first := self._channel.read():  # the import comes before any thread of ours, which a fork would lose
            self._handle(first)
        if self._parent:
            self._parent.serve()
        self._channel.listen(self._deliver)
        while True:
            while self._loop and self._inbox.empty():
                self._loop.run_forever()
            request = self._inbox.get()
            if request is None:
                self.project.flush()
                return
            self._handle(request)

    def _deliver(self, request: Message | None) -> None:
        self._inbox.put(request)
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def _handle(self, request: Message) -> None:
        number, op = request["id"], request["op"]
        if op == "cancel":
            if number in self._tasks:
                self._tasks[number].cancel()
            return
        current.set(number)
        try:
            value = getattr(self, "op_" + op)(**request["with"])
            if inspect.isawaitable(value):
                self._start(number, value)
            else:
                self._channel.send({"id": number, "value": values.result(value) if op == "call" else value})
        except BaseException as error:  # sys.exit() in a tool fails the call, not the child
            self._fail(number, error, "" if op == "call" else INVALID)

    def _fail(self, number: int, error: BaseException, status: str) -> None:
        self._channel.send({"id": number, "error": report(error, self.project.owns, status)})

    def _start(self, number: int, work: Awaitable[Any]) -> None:
        import asyncio

        async def finish() -> None:
            try:
                self._channel.send({"id": number, "value": values.result(await work)})
            except BaseException as error:
                self._fail(number, error, "")
            del self._tasks[number]

        self._loop = self._loop or asyncio.new_event_loop()
        self._tasks[number] = self._loop.create_task(finish())
        # One turn of the loop, so that the coroutine is under way before a plain function can block it.
        self._loop.stop()
        self._loop.run_forever()

    def op_load(self, project: Message, workspace: str, fork: bool) -> bool:
        """Imports the recipe's files. Gives True if this process now only forks."""
        self.project = Project(project)
        Finder(self._channel).install()
        if not fork:
            self.session = Session(self.project, self.project.load(workspace))
            return False
        from .fork import Parent

        parent = Parent(self.project, self._channel, self._release)
        with parent.watching():
            self.session = Session(self.project, self.project.load(workspace))
        self._parent = parent if parent.can_fork else None
        return parent.can_fork

    def _release(self) -> None:
        """Drops the recipe's objects, as the end of a script does, so that they close what they hold."""
        del self.session
        for module in self.project.modules():
            while vars(module):
                vars(module).popitem()  # the last first, so that a destructor still has the names above it

    def op_describe(self, names: list[str], everything: bool) -> Message:
        return {"tools": self.session.describe(names, everything), "files": self.project.read_files()}

    def op_call(self, name: str, args: Message) -> Any:
        return self.session.tool(name).call(args)

    def op_class(self, name: str) -> Message:
        return outputs.describe(self.session.output_class(name), evaluate)

    def op_build(self, name: str, args: str) -> Message:
        return values.result(outputs.build(self.session.output_class(name), args, Hints(evaluate)))

    def op_list(self, project: Message, site: list[str] | None) -> Message:
        from .requirements import Site
        from .skeleton import Reader

        self.project = Project(project)
        return Reader(self.project, Site([*self.project.roots, *(site or [])])).listing()

    def op_missing(self, packages: list[str], site: list[str] | None = None) -> list[str]:
        from .requirements import Site, installed

        other = None if site is None else Site(site)
        return [package for package in packages if not installed(package, other)]
