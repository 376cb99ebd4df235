"""Imports the recipe once and forks a child for each run, if a copy of this process is as good as a new import.

A child has its own memory, so nothing that one run does in Python reaches another. What it would share with its
parent lies outside that memory: threads, open files, and whatever the import made or looked at. Linux only.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import io
import os
import random
import select
import shutil  # noqa: F401 (on import it asks what os.stat supports, so it must not meet a spy)
import signal
import socket
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from .channel import Channel
from .project import Project

CONTROL = 3  # the socket on which praison asks for a child, by sending its pipes

# Audit events whose outcome each run must have for itself: a login, a process, a scratch folder, rows of a database.
PRIVATE = {"socket.connect", "subprocess.Popen", "os.system", "os.fork", "os.posix_spawn", "sqlite3.connect"}
PRIVATE |= {"tempfile.mkdtemp", "tempfile.mkstemp", "os.urandom"}
LISTINGS = ("os.listdir", "os.scandir")


def version(path: str, listed: bool) -> object:
    """A value that changes with a file, or with the entries of a folder that was listed."""
    try:
        stat = os.stat(path)
    except (OSError, ValueError):
        return None
    return "folder" if os.path.isdir(path) and not listed else (stat.st_ino, stat.st_size, stat.st_mtime_ns)


def count(kind: str) -> int:
    return len(os.listdir("/proc/self/" + kind))


def log_files() -> int:
    """How many files logging appends to. It writes each record at once, so children can share those."""
    logging = sys.modules.get("logging")
    if not logging:
        return 0
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    handlers = {each for logger in loggers for each in getattr(logger, "handlers", ())}
    return sum(type(each) is logging.FileHandler and each.mode == "a" and bool(each.stream) for each in handlers)


class Parent:
    def __init__(self, project: Project, channel: Channel, release: Callable[[], None]) -> None:
        self._project, self._channel, self._release = project, channel, release
        self._control = socket.socket(fileno=CONTROL)
        self._control.set_inheritable(False)
        self._watching = self._forked = False
        self._read: dict[tuple[str, bool], object] = {}  # the version of each path that the import looked at
        self._unseeded: dict[int, random.Random] = {}  # generators that must give each run other numbers
        self.can_fork = os.path.isdir("/proc/self/task")

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Stands around the import, and then sets can_fork."""
        if not self.can_fork:
            yield
            return
        atexit.register(self._exit)  # the first to be registered is the last to run
        files, drawn = count("fd") - log_files(), random.getstate()
        seed = random.Random.seed

        def note_seed(generator: random.Random, a: Any = None, version: int = 2) -> None:
            self._unseeded.pop(id(generator), None)
            if a is None:
                self._unseeded[id(generator)] = generator
            seed(generator, a, version)

        sys.addaudithook(self._note)
        with contextlib.ExitStack() as undo:
            # Python has no audit events for these.
            for owner, name, event in (os, "stat", "open"), (os, "urandom", ""), (random, "_urandom", ""):
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, functools.partial(self._spy, getattr(owner, name), event or "os.urandom"))
            undo.callback(setattr, random.Random, "seed", seed)
            random.Random.seed = note_seed  # type: ignore[assignment, method-assign]
            undo.callback(setattr, self, "_watching", False)
            self._watching = True
            yield
        if count("task") > 1:  # numpy's library of linear algebra ends its threads before a fork
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of forking with threads, by a child that does nothing
                os.waitpid(os.fork() or os._exit(0), 0)
        self.can_fork &= count("task") == 1 and count("fd") - log_files() <= files and random.getstate() == drawn

    def _spy(self, real: Callable[..., Any], event: str, *args: Any, **options: Any) -> Any:
        self._note(event, args)
        return real(*args, **options)

    def _note(self, event: str, args: tuple[Any, ...]) -> None:
        if not self._watching or event not in ("open", *LISTINGS, *PRIVATE) or not self._recipe_is_running():
            return
        if event in PRIVATE:
            self.can_fork = False
        elif args and not isinstance(args[0], int) and args[1:2] != ("a",):  # appending reads nothing
            key = os.path.abspath(os.fsdecode(args[0] or ".")), event in LISTINGS
            self._read.setdefault(key, version(*key))

    def _recipe_is_running(self) -> bool:
        """Whether the innermost import under way is of one of the recipe's files, and not of a package."""
        frame: Any = sys._getframe()
        while frame and frame.f_code is not version.__code__ and "<frozen importlib" not in frame.f_code.co_filename:
            if frame.f_code.co_name == "<module>":
                return self._project.owns(frame.f_code.co_filename)
            frame = frame.f_back
        return False

    def serve(self) -> None:
        """Returns in each child. The parent ends once praison wants no more children, and the last has ended."""
        for stream in sys.stdout, sys.stderr:
            stream.flush()  # or each child would print it again
        gc.freeze()  # a collection in a child would write to every page, and so copy it
        wake, woken = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(woken)
        reports: dict[int, int] = {}  # for each child, the pipe that gets its id and later its exit code
        sources: list[Any] = [wake, self._control]
        first = True
        while reports or self._control in sources:
            if wake in select.select(sources, [], [])[0]:
                os.read(wake, 4096)
                for pid in list(reports):
                    ended, status = os.waitpid(pid, os.WNOHANG)
                    if ended:
                        tell(reports[pid], os.waitstatus_to_exitcode(status))
                        os.close(reports.pop(pid))
                continue
            pipes = socket.recv_fds(self._control, 1, 4)[1]
            if not pipes:
                sources.remove(self._control)
            elif not first and any(version(*key) != seen for key, seen in self._read.items()):
                pass  # praison finds the report closed, and imports again
            elif pid := os.fork():
                os.setpgid(pid, pid)  # so that praison can end the child with all that it starts
                first, reports[pid] = False, pipes.pop()
                tell(reports[pid], pid)
            else:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, handler)
                return self._become_child(pipes, [wake, woken, self._control.detach(), *reports.values()])
            for pipe in pipes:
                os.close(pipe)
        os._exit(0)  # each child has run the exit handlers

    def _become_child(self, pipes: list[int], inherited: list[int]) -> None:
        self._forked = True
        requests, replies, prints, _ = pipes
        self._channel.move_to(requests, replies)
        os.dup2(prints, 1)
        os.dup2(prints, 2)
        for descriptor in pipes + inherited:
            os.close(descriptor)
        # Python does this only for the generator of the module random.
        for generator in self._unseeded.values():
            generator.seed()
        numpy = sys.modules.get("numpy.random")
        if numpy and numpy.mtrand._rand._bit_generator._seed_seq is not None:  # numpy.random.seed(n) makes it None
            numpy.seed()

    def _exit(self) -> None:
        """Ends a child without taking the packages apart, which would copy all the memory that it shares."""
        if not self._forked:
            return
        with contextlib.suppress(Exception):  # Python, too, ends whatever a destructor raises
            self._release()
            gc.collect()
        for value in [*gc.get_objects(), sys.stdout, sys.stderr]:  # all that is not frozen, so every open file
            if issubclass(type(value), io.IOBase):
                with contextlib.suppress(Exception):
                    value.flush()
        os._exit(0)


def tell(pipe: int, number: int) -> None:
    with contextlib.suppress(BrokenPipeError):  # praison has given up on this child
        os.write(pipe, b"%d\n" % number)
