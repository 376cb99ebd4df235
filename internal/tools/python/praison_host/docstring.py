"""Descriptions from a docstring, in the Google, NumPy or Sphinx style."""

from __future__ import annotations

import inspect

HEADINGS = {"args", "arguments", "parameters", "params", "keyword args", "keyword arguments"}
READONLY = ":readonly:"


def is_readonly(doc: str | None) -> bool:
    """Whether the author declares, on a line of its own, that the tool only reads."""
    return READONLY in map(str.strip, (doc or "").splitlines())


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def parse(doc: str | None, names: set[str]) -> tuple[str, dict[str, str]]:
    """Takes the entries of the named parameters out of a docstring, and returns the rest and those."""
    rest: list[str] = []
    described: dict[str, str] = {}
    section = entry = ""
    depth = 0
    lines = [line for line in inspect.cleandoc(doc or "").splitlines() if line.strip() != READONLY]
    for line, following in zip(lines, [*lines[1:], ""]):
        text = line.strip()
        underlined = following.strip().startswith("---")
        head, _, tail = text.removeprefix(":").partition(":")
        words = head.partition("(")[0].strip("-*` ").split()
        if text.lower().removesuffix(":") in HEADINGS and (underlined or text.endswith(":")):
            section, entry = "numpy" if underlined else "google", ""
        elif text.startswith(":param ") and words[-1] in names:
            entry, depth = words[-1], indent(line)
            described[entry] = tail
        elif text.startswith(":type ") or (section and (not text or text.startswith("---"))):
            continue
        elif entry and text and indent(line) > depth:
            described[entry] += " " + text
        elif section and len(words) == 1 and words[0] in names:
            entry, depth = words[0], indent(line)
            described[entry] = "" if section == "numpy" else tail
        elif section == "google" and indent(line) and not text.endswith(":"):
            entry = ""  # of a parameter that the model does not fill
        else:
            rest.append(line)
            section = entry = ""
    return "\n".join(rest).strip(), {name: text.strip() for name, text in described.items()}
