"""Python's values as JSON."""

from __future__ import annotations

import enum
import json
from collections.abc import Iterator, Mapping, Set, ValuesView
from types import SimpleNamespace
from typing import Any

from .problems import Problem


class TaskOutput(str):
    """The text that a guardrail gets, with the attributes of CrewAI's and PraisonAI's class of this name."""

    @property
    def raw(self) -> str:
        return str(self)

    @property
    def json_dict(self) -> Any:
        return self._parsed(None)

    @property
    def pydantic(self) -> Any:
        return self._parsed(lambda fields: SimpleNamespace(**fields))

    def _parsed(self, hook: Any) -> Any:
        try:
            return json.loads(self, object_hook=hook)
        except ValueError:
            return None


def plain(value: Any) -> Any:
    """A value in JSON's types. One that has no structure to show is its str()."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if isinstance(value, float):
        return value if value - value == 0 else None  # JSON has no NaN or infinity
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Mapping):
        return {key if type(key) is str else str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(plain, value), key=lambda item: (0, item) if type(item) in (int, float) else (1, str(item)))
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="backslashreplace")
    kind = type(value)
    if isinstance(value, (list, tuple, range, Iterator, ValuesView)) or kind.__name__ == "deque":
        return [plain(item) for item in value]
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, SimpleNamespace):
        return plain(vars(value))
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__") and not hasattr(kind, "to_dict"):  # a database row
        return plain(dict(value))
    for method in ("model_dump", "isoformat", "to_dict", "tolist"):
        if hasattr(kind, method):
            return plain(getattr(value, method)())
    return str(value)


def result(value: Any) -> dict[str, Any]:
    """What a tool returned, as the model gets it: a string as it is, anything else as JSON."""
    if type(value).__name__ == "ToolResult" and hasattr(value, "success") and hasattr(value, "output"):
        if not value.success:
            raise Problem(str(value.error))
        value = value.output
    value = plain(value)
    if isinstance(value, str):
        return {"text": value}
    return {"text": encode(value), "json": True}


def encode(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
