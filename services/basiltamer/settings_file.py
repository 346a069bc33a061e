"""Reads a TOML file into a pydantic model, with errors that name the file, the key and the fix."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from basiltamer_client.sdk.errors import InvalidInput

MOST_BYTES = 2**20
Model = TypeVar("Model", bound=BaseModel)


def read_settings(path: Path, model: type[Model], defaults: dict[str, Any] | None = None) -> Model:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of {MOST_BYTES:,} bytes")
    try:
        return model.model_validate((defaults or {}) | tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8 ({error})") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        problems = [_describe(problem, model) for problem in error.errors()]
        raise InvalidInput(f"{path}: " + "; ".join(problems[:5])) from None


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
    return f"{key}: {message}" if key else str(message)
