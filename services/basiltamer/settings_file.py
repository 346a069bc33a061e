"""Reads a TOML file into a pydantic model, with errors that name the file, the key and the fix."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from basiltamer_client.sdk.errors import InvalidInput

MOST_CHARACTERS = 2**20
Model = TypeVar("Model", bound=BaseModel)


def read_settings(path: Path, model: type[Model], defaults: dict[str, Any] | None = None) -> Model:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_CHARACTERS + 1)
        if len(text) > MOST_CHARACTERS:
            raise InvalidInput(f"{path} is larger than the limit of {MOST_CHARACTERS:,} characters")
        return model.model_validate((defaults or {}) | tomllib.loads(text))
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8 ({error})") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Spelled out, as the cause is often a curly quote or a space that only looks like one.
        at = re.search(r"at line (\d+)", str(error))
        line = ": " + ascii(text.split("\n")[int(at[1]) - 1][:80]) if at else ""
        raise InvalidInput(f"{path} is not valid TOML: {error}{line}") from None
    except ValidationError as error:
        raise InvalidInput(f"{path}: {causes(error, model)}") from None


def causes(error: ValidationError, model: type[BaseModel]) -> str:
    return "; ".join(_describe(problem, model) for problem in error.errors()[:5])


def _describe(problem: Any, model: type[BaseModel]) -> str:
    parts = [f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]]
    key = "".join(parts).lstrip(".")
    if problem["type"] == "missing":
        return f"{key} is required"
    if problem["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        tables = [schema, *schema.get("$defs", {}).values()]
        known = {name for table in tables for name in table.get("properties", ())}
        close = difflib.get_close_matches(problem["loc"][-1].lower(), known - {problem["loc"][-1]})
        return f"unknown key {key}" + (f" (did you mean {close[0]}?)" if close else "")
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"].endswith("_type"):
        message += f", not {problem['input']!r:.40}"
    return f"{key}: {message}" if key else str(message)
