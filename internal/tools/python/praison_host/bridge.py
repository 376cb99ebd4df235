"""PraisonAI's tool functions, with its arguments and return shapes, on praison's built-in tools.

As there, a failure is returned and not raised.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .channel import Channel
from .problems import Problem

Fields = dict[str, Any]

MAX_LINES = 2000  # of a read that names no limit


class Failed(Exception):
    """A built-in's error."""


def command_line(command: str) -> str:
    """PraisonAI runs a command's words with no shell, so `;` and `|` are text. ~ and $NAME do expand."""
    if os.name == "nt":
        return command

    def quote(word: str) -> str:
        parts = re.split(r"(\$\w+|\$\{\w+\})", os.path.expanduser(word))
        return "".join(
            f'"{p}"' if i % 2 and p.strip("${}") in os.environ else shlex.quote(p) for i, p in enumerate(parts)
        )

    return " ".join(map(quote, shlex.split(command)))


def is_on(url: str, domains: list[str]) -> bool:
    return f".{urlsplit(url).hostname}".endswith(tuple("." + domain.lower().lstrip("*.") for domain in domains))


def facts(path: Path) -> Fields:
    stat = path.stat()
    return {
        "name": path.name,
        "path": str(path),
        "size": stat.st_size,
        "modified": stat.st_mtime,
        "created": stat.st_ctime,
    }


class Bridge:
    def __init__(self, channel: Channel, package: str) -> None:
        self._channel, self._package = channel, package

    def call(self, tool: str, **args: Any) -> Fields:
        given = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in args.items() if v is not None}
        reply = self._channel.ask(tool, given)
        if "error" in reply and reply["error"]["hint"]:
            raise Problem(reply["error"]["message"], hint=reply["error"]["hint"])
        if "error" in reply:
            raise Failed(reply["error"]["message"])
        result: Fields = reply["value"]
        return result

    def _text(self, tool: str, **args: Any) -> str:
        try:
            return str(self.call(tool, **args)["text"])
        except Failed as error:
            return f"Error: {error}"

    def _done(self, tool: str, **args: Any) -> bool:
        try:
            self.call(tool, **args)
        except Failed as error:
            print(f"{tool}: {error}", file=sys.stderr)
            return False
        return True

    def read_file(
        self,
        filepath: str,
        encoding: str = "utf-8",
        offset: int | None = None,
        limit: int | None = None,
        line_numbers: bool = True,
        max_line_chars: int = 2000,
    ) -> str:
        try:
            text = str(self.call("read_file", path=filepath)["text"])
        except Failed as error:
            return f"Error reading file {filepath}: {error}"
        if not line_numbers and offset is None and limit is None:
            return text
        lines = text.splitlines(keepends=not line_numbers)
        start = min(max((offset or 1) - 1, 0), len(lines))
        end = min(start + (MAX_LINES if limit is None else max(limit, 0)), len(lines))
        body = "".join(lines[start:end])
        if line_numbers:
            cut = [
                line if not 0 < max_line_chars < len(line) else line[:max_line_chars] + "... (line truncated)"
                for line in lines[start:end]
            ]
            body = "\n".join(f"{number:>6}\t{line}" for number, line in enumerate(cut, start + 1))
        if end < len(lines):
            body += "\n" if body and not body.endswith("\n") else ""
            body += f"... (showing lines {start + 1}-{end} of {len(lines)}; call again with offset={end + 1} for more)"
        return body

    def write_file(self, filepath: str, content: str, encoding: str = "utf-8", force: bool = False) -> bool:
        if content.encode(encoding) != content.encode():
            raise Problem(f"write_file writes UTF-8, and not {encoding}", hint="write the file with open()")
        return self._done("write_file", path=filepath, content=content)

    def move_file(self, src: str, dst: str) -> bool:
        return self._done("move_file", path=src, destination=dst)

    def delete_file(self, filepath: str) -> bool:
        return not os.path.isdir(filepath) and self._done("delete_file", path=filepath)

    def list_files(self, directory: str, pattern: str | None = None) -> list[Fields]:
        try:
            self.call("ls", path=directory)
            folder = re.sub(r"[*?\[{]", r"[\g<0>]", Path(directory).as_posix())
            return [facts(Path(path)) for path in self.call("_glob", pattern=f"{folder}/{pattern or '*'}")["paths"]]
        except Failed as error:
            return [{"error": f"Error listing files in {directory}: {error}"}]

    def get_file_info(self, filepath: str) -> Fields:
        try:
            self.call("ls", path=filepath)
        except Failed as error:
            return {"error": f"Error getting file info for {filepath}: {error}"}
        path = Path(filepath).resolve()
        kind = {
            "is_file": path.is_file(),
            "is_dir": path.is_dir(),
            "extension": path.suffix,
            "parent": str(path.parent),
        }
        return {**facts(path), **kind}

    def edit_file(
        self, filepath: str, old_string: str, new_string: str, replace_all: bool = False, force: bool = False
    ) -> str:
        return self._text(
            "edit_file", path=filepath, old_string=old_string, new_string=new_string, replace_all=replace_all
        )

    def grep(
        self,
        pattern: str,
        path: str = ".",
        glob: str | None = None,
        case_insensitive: bool = False,
        max_results: int = 100,
    ) -> str:
        return self._first(
            max_results, self._text("grep", pattern=pattern, path=path, glob=glob, ignore_case=case_insensitive)
        )

    def glob(self, pattern: str, path: str = ".", max_results: int = 100) -> str:
        return self._first(max_results, self._text("glob", pattern=pattern, path=path))

    def _first(self, count: int, text: str) -> str:
        lines = text.split("\n")
        return text if len(lines) <= count else "\n".join([*lines[:count], f"... (truncated at {count} results)"])

    def execute_command(
        self, command: str, cwd: str | None = None, timeout: int = 30, env: dict[str, str] | None = None, **_: Any
    ) -> Fields:
        try:
            return self.shell(command_line(command), cwd=cwd, env=env, timeout=timeout)
        except ValueError as error:  # an open quote
            return {"stdout": "", "stderr": str(error), "exit_code": -1, "success": False, "execution_time": 0}

    def shell(self, line: str, **options: Any) -> Fields:
        began = time.monotonic()
        try:
            result = self.call("execute_command", command=line, **options)
            head, streams = result["text"].partition("\n")[::2]
            code, stdout = int(head.removeprefix("exit status: ")), result["value"]
            rest = ("\n" + streams).replace("\nstdout:\n" + stdout.removesuffix("\n"), "", 1)
            stderr = rest.partition("\nstderr:\n")[2]
        except (Failed, ValueError) as error:
            code, stdout, stderr = -1, "", str(error)
        took = time.monotonic() - began
        return {"stdout": stdout, "stderr": stderr, "exit_code": code, "success": code == 0, "execution_time": took}

    def search_web(self, query: str, max_results: int = 5, time_range: str | None = None, **_: Any) -> list[Fields]:
        try:
            hits = json.loads(
                self.call("search_web", query=query, max_results=max_results, time_range=time_range)["text"]
            )
        except Failed as error:
            return [{"error": str(error)}]
        return [{**hit, "provider": "praison"} for hit in hits]

    web_search = search_web

    def internet_search(self, query: str, max_results: int = 5, retries: int = 0) -> list[Fields]:
        return self.search_web(query, max_results)

    duckduckgo = internet_search

    def tavily_search(self, query: str, *more: Any, max_results: int = 5, **options: Any) -> Fields:
        # praisonai_tools has max_results second, and praisonaiagents fourth.
        count = next((each for each in more if type(each) is int), max_results)
        only, never = options.get("include_domains") or [], options.get("exclude_domains") or []
        sites = [" OR ".join(f"site:{domain}" for domain in only), *(f"-site:{domain}" for domain in never)]
        hits = self.search_web(" ".join(filter(None, [query, *sites])), count, options.get("time_range"))
        if hits and "error" in hits[0]:
            return hits[0]
        # Not every provider obeys site:.
        hits = [hit for hit in hits if (not only or is_on(hit["url"], only)) and not is_on(hit["url"], never)]
        return {
            "query": query,
            "results": [{"title": h["title"], "url": h["url"], "content": h["snippet"]} for h in hits],
        }

    def page(self, url: str) -> Fields:
        try:
            text = self.call("web_crawl", urls=[url])["text"]
        except Failed as error:
            return {"url": url, "content": "", "error": str(error), "provider": "praison"}
        title = text.partition("\n")[0][2:] if text.startswith("# ") else ""
        return {"url": url, "content": text, "title": title, "provider": "praison"}

    def _pages(self, urls: str | list[str]) -> list[Fields]:
        links = re.split(r"\s*,\s*(?=https?://)", urls.strip()) if isinstance(urls, str) else urls
        return [self.page(link) for link in links]

    def web_crawl(self, urls: str | list[str], provider: str | None = None) -> Fields | list[Fields]:
        pages = self._pages(urls)
        return pages[0] if isinstance(urls, str) and len(pages) == 1 else pages

    crawl_web = web_crawl

    def tavily_extract(self, urls: str | list[str], *_: Any, **__: Any) -> Fields | list[Fields]:
        pages = self._pages(urls)
        if self._package == "praisonai_tools":
            return pages
        return {
            "results": [{"url": page["url"], "raw_content": page["content"]} for page in pages if "error" not in page],
            "failed_results": [{"url": page["url"], "error": page["error"]} for page in pages if "error" in page],
        }

    def store_memory(self, content: str, memory_type: str = "long_term") -> str:
        return self._text("store_memory", content=content)

    def search_memory(self, query: str, limit: int = 5) -> str:
        return self._text("search_memory", query=query, limit=limit)

    def store_learning(self, content: str, category: str = "persona") -> str:
        return self._text("store_learning", content=content, category=category)

    def search_learning(self, query: str, category: str = "", limit: int = 5) -> str:
        return self._text("search_learning", query=query, category=category, limit=limit)
