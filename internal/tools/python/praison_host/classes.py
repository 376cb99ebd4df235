"""PraisonAI's classes that do work inside a tool, on praison's built-in tools and the calling agent's model."""

from __future__ import annotations

import ast
import json
import os
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from .bridge import Bridge, Fields
from .problems import absent
from .styles import BaseTool


class Bridged:
    bridge: Bridge  # set on the subclass that a stand-in module gives out


class TavilyTool(Bridged, BaseTool):
    name = "tavily"
    description = "Search the web."

    def __init__(self, *_: Any, **__: Any) -> None:
        """Its arguments only tune a provider."""

    def run(self, action: str = "search", query: str = "", max_results: int = 5, urls: str = "") -> Any:
        return self.extract(urls) if action == "extract" else self.search(query, max_results)

    def search(self, query: str, max_results: int = 5, include_raw_content: bool = False, **options: Any) -> Fields:
        found = self.bridge.tavily_search(query, max_results=max_results, **options)
        for hit in found.get("results", []) if include_raw_content else []:
            page = self.bridge.page(hit["url"])
            hit["raw_content"] = None if "error" in page else page["content"]
        return found

    def search_context(self, query: str) -> str:
        return json.dumps(self.search(query))

    def extract(self, urls: str | list[str]) -> Any:
        return self.bridge.tavily_extract(urls)


class Crawl4AITool(Bridged, BaseTool):
    name = "crawl4ai"
    description = "Read a web page."

    def run(self, action: str = "crawl", url: str = "") -> Fields:
        return self.crawl(url)

    def crawl(self, url: str, extract_markdown: bool = True) -> Fields:
        page = self.bridge.page(url)
        if "error" in page:  # raised, since callers take any dict for a page
            raise RuntimeError(page["error"])
        return {**page, "success": True, "markdown": page["content"]}


class Asking(Bridged):
    def __init__(self, name: str = "", instructions: str = "", llm: str = "", model: str = "", **options: Any) -> None:
        self.name, self.instructions, self.llm, self._options = name, instructions, llm or model, options

    def _ask(self, options: Fields, **question: Any) -> str:
        return str(self.bridge.call("_model", model=options.get("model") or self.llm, **question)["text"])


class VisionAgent(Asking):
    def analyze(self, image: str, prompt: str | None = None, detail: str | None = None, **options: Any) -> str:
        prompt = prompt or "Say in detail what this image shows, with any text or data in it."
        return self._ask(options, prompt=prompt, images=[os.fspath(image)])

    def describe(self, image: str, detail: str | None = None, **options: Any) -> str:
        return self.analyze(image, "Describe this image fully: subject, setting, colours, mood and text.", **options)

    def extract_text(self, image: str, detail: str | None = None, **options: Any) -> str:
        return self.analyze(image, "Write out all the text in this image, in its layout, and nothing else.", **options)

    def compare(self, images: list[str], prompt: str | None = None, **options: Any) -> str:
        prompt = prompt or "Say in detail how these images are alike, and how they differ."
        return self._ask(options, prompt=prompt, images=list(map(os.fspath, images)))


class OCRAgent(Asking):
    def read(self, source: str, pages: list[int] | None = None, **options: Any) -> str:
        settings = self._options.get("ocr")
        pages = pages or (settings.get("pages") if isinstance(settings, dict) else None)
        return self._ask(options, document=os.fspath(source), pages=pages)

    def extract(self, source: str, **options: Any) -> SimpleNamespace:
        """Gives a response whose pages have an index and markdown."""
        text = self.read(source, **options)
        parts = re.split(r"(?m)^\[Page (\d+) of \d+\]\n?", text)
        pages = list(zip(parts[1::2], parts[2::2])) or [("1", text)]
        return SimpleNamespace(pages=[SimpleNamespace(index=int(n) - 1, markdown=page.strip()) for n, page in pages])


class CodeAgent(Asking):
    def __init__(self, name: str = "", llm: str = "", **options: Any) -> None:
        super().__init__(name, llm=llm, **options)

    def _on(self, job: str, code: str, language: str, options: Fields, more: str = "") -> str:
        return self._ask(options, system=job, prompt=f"```{language}\n{code}\n```\n\n{more}".strip())

    def generate(self, prompt: str, language: str = "python", **options: Any) -> str:
        system = f"Write clean, documented {language} code. Give only the code. {self.instructions or ''}"
        return self._ask(options, system=system.strip(), prompt=prompt)

    generate_code = generate

    def review(self, code: str, language: str = "python", **options: Any) -> str:
        job = "Review this code for bugs, security, speed and style, and say what to change."
        return self._on(job, code, language, options)

    def explain(self, code: str, language: str = "python", **options: Any) -> str:
        return self._on("Explain in plain words what this code does, and how.", code, language, options)

    def refactor(self, code: str, instructions: str = "", language: str = "python", **options: Any) -> str:
        return self._on("Refactor this code. Give only the new code.", code, language, options, instructions)

    def fix(self, code: str, error: str = "", language: str = "python", **options: Any) -> str:
        return self._on("Fix the bugs in this code. Give only the new code.", code, language, options, error)

    def execute(self, code: str, language: str = "python", **_: Any) -> Fields:
        """Runs Python in the sandbox."""
        if language != "python":
            return {"stdout": "", "stderr": f"{language} cannot be run", "return_code": 1, "execution_time": 0}
        settings = self._options.get("code")
        timeout = settings.get("timeout", 30) if isinstance(settings, dict) else 30
        ran = self.bridge.shell(shlex.join([os.path.basename(sys.executable), "-"]), stdin=code, timeout=timeout)
        return {**ran, "return_code": ran["exit_code"]}

    execute_code = execute


def analyze_code(code: str) -> Fields:
    nodes = list(ast.walk(ast.parse(code)))

    def texts(items: list[ast.expr]) -> list[str]:
        return [ast.unparse(item) for item in items]

    functions = [
        {"name": n.name, "args": [arg.arg for arg in n.args.args], "decorators": texts(n.decorator_list)}
        for n in nodes
        if isinstance(n, ast.FunctionDef)
    ]
    classes = [
        {"name": n.name, "bases": texts(n.bases), "decorators": texts(n.decorator_list)}
        for n in nodes
        if isinstance(n, ast.ClassDef)
    ]
    imports = [n for n in nodes if isinstance(n, (ast.Import, ast.ImportFrom))]
    return {
        "imports": [
            f"{n.module or ''}.{a.name}" if isinstance(n, ast.ImportFrom) else a.name for n in imports for a in n.names
        ],
        "functions": functions,
        "classes": classes,
        "variables": [t.id for n in nodes if isinstance(n, ast.Assign) for t in n.targets if isinstance(t, ast.Name)],
        "complexity": {
            "lines": len(code.splitlines()),
            "functions": len(functions),
            "classes": len(classes),
            "branches": sum(isinstance(n, (ast.If, ast.While, ast.For)) for n in nodes),
        },
    }


def lint_code(code: str) -> Fields:
    if not find_spec("pylint"):
        raise absent("pylint", "lint_code")
    # Away from the workspace, whose settings and modules pylint would otherwise run.
    command = [sys.executable, "-m", "pylint", "--output-format=json", "--persistent=n", "--from-stdin", "code.py"]
    ran = subprocess.run(command, input=code, capture_output=True, text=True, cwd=os.path.dirname(sys.executable))
    found: Fields = {"errors": [], "warnings": [], "conventions": []}
    for message in json.loads(ran.stdout):
        kind = {"fatal": "errors", "error": "errors", "warning": "warnings"}.get(message["type"], "conventions")
        found[kind].append(message)
    return found
