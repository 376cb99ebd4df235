"""Does one Python step of a PraisonAI job. The variable JOB_STEP describes it, and the result goes to stdout."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import re
import runpy
import sys
from pathlib import Path
from typing import Any


def script(code: str, names: dict[str, Any]) -> Any:
    try:
        expression = compile(ast.parse(code.strip(), mode="eval"), "<script>", "eval")
    except SyntaxError:
        exec(compile(code.strip(), "<script>", "exec"), names)
        return names.get("result", "")
    return eval(expression, names)


def action(path: str, step: dict[str, Any], flags: dict[str, bool]) -> Any:
    result = runpy.run_path(path)["run"](step=step, flags=flags, cwd=os.getcwd())
    if not isinstance(result, dict):
        return result
    if not result.get("ok"):
        sys.exit(str(result.get("error", f"{path} did not return ok")))
    return result.get("output", "")


def bump_version(step: dict[str, Any], flags: dict[str, bool]) -> str:
    path = Path(step.get("file", "pyproject.toml"))
    text = path.read_bytes()
    found = re.search(rb"""version\s*=\s*["'](\d+\.\d+\.\d+)["']""", text)
    if not found:
        sys.exit(f'{path} has no line such as version = "1.2.3"')
    old = found[1].decode()
    parts = ["major", "minor", "patch"]
    at = parts.index(next((part for part in parts[:2] if flags.get(part)), step.get("strategy", "patch")))
    numbers = [int(number) for number in old.split(".")]
    new = ".".join(map(str, [*numbers[:at], numbers[at] + 1, 0, 0][:3]))
    path.write_bytes(text[: found.start(1)] + new.encode() + text[found.end(1) :])
    return f"{old} -> {new}"


def main() -> None:
    job = json.loads(os.environ["JOB_STEP"])
    flags = {name: os.environ["JOB_FLAG_" + name] == "true" for name in job["flags"]}
    with contextlib.redirect_stdout(sys.stderr):
        if job["script"]:
            values = {
                name: os.environ.get(str(value.get("default", "")), value.get("default", ""))
                if isinstance(value, dict)
                else str(value)
                for name, value in (job["vars"] or {}).items()
            }
            result = script(
                job["script"], {"flags": flags, "vars": values, "env": dict(os.environ), "cwd": os.getcwd()}
            )
        elif job["file"]:
            result = action(job["file"], job["step"], flags)
        else:
            result = bump_version(job["step"], flags)
    print(result)


main()
