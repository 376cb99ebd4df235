"""Lines of JSON to and from praison."""

from __future__ import annotations

import itertools
import json
import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from queue import SimpleQueue
from typing import Any, BinaryIO

from .problems import Problem

Message = dict[str, Any]

# The request that the running code serves; 0 in a thread that a tool started.
current: ContextVar[int] = ContextVar("current", default=0)


class Channel:
    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self._reader, self._writer = reader, writer
        self._writing = threading.Lock()
        self._asks = itertools.count(1)
        self._waiting: dict[int, SimpleQueue[Message]] = {}
        self._listening = False

    def move_to(self, requests: int, replies: int) -> None:
        """Goes on over other pipes, after a fork."""
        os.dup2(requests, self._reader.fileno(), inheritable=False)
        os.dup2(replies, self._writer.fileno(), inheritable=False)

    def read(self) -> Message | None:
        line = self._reader.readline()
        return json.loads(line) if line else None

    def listen(self, deliver: Callable[[Message | None], None]) -> None:
        """Delivers each request from another thread, and then None."""

        def read() -> None:
            while message := self.read():
                if "ask" in message:
                    self._waiting.pop(message["ask"]).put(message)
                else:
                    deliver(message)
            deliver(None)

        self._listening = True
        threading.Thread(target=read, daemon=True).start()

    def send(self, message: Message) -> None:
        line = json.dumps(message, ensure_ascii=False, allow_nan=False).encode(errors="replace") + b"\n"
        with self._writing:
            self._writer.write(line)
            self._writer.flush()

    def ask(self, tool: str, args: Message) -> Message:
        """Has praison call a built-in tool, and waits for its answer."""
        if not self._listening:
            raise Problem(f"{tool} cannot be called on import", hint="call it inside a tool")
        number = next(self._asks)
        answer = self._waiting[number] = SimpleQueue()
        self.send({"id": current.get(), "ask": number, "tool": tool, "args": args})
        return answer.get()
