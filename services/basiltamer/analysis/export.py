"""A dataset as a folder of files, and back."""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import polars as pl

from basiltamer.analysis.dataset import COLUMNS, Dataset, dictionary, schema_of
from basiltamer.analysis.formulas import without_formulas
from basiltamer.study import Study, settings_of
from basiltamer.study_file import StudyFile
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.saved import Saved, load_policy

FORMAT = 1
Kind = Literal["parquet", "csv"]

_SETTINGS, _DICTIONARY, _POLICIES = "settings.json", "dictionary.csv", "policies"
_OURS = {_SETTINGS, _DICTIONARY, _POLICIES} | {
    f"{t}.{k}" for t in COLUMNS for k in ("parquet", "csv")
}


def write_csv(table: pl.DataFrame, path: Path) -> None:
    without_formulas(table).write_csv(path, include_bom=True, quote_style="non_numeric")


def is_export(folder: Path) -> bool:
    return (folder / _SETTINGS).is_file() and (folder / _DICTIONARY).is_file()


def check_folder(folder: Path) -> None:
    """An export goes into a new or empty folder, or replaces another."""
    if folder.exists() and any(folder.iterdir()) and not is_export(folder):
        raise InvalidInput(f"{folder} holds other files than an export: give a new or empty folder")


def write_export(data: Dataset, folder: Path, kind: Kind) -> None:
    check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
        _write(data, Path(scratch), kind)
        # All of an earlier export goes, as it may hold somebody who has withdrawn since.
        for old in [
            *folder.glob(f"{_POLICIES}/*.policy"),
            *(folder / n for n in _OURS - {_POLICIES}),
        ]:
            old.unlink(missing_ok=True)
        shutil.copytree(Path(scratch, _POLICIES), folder / _POLICIES, dirs_exist_ok=True)
        for file in filter(Path.is_file, Path(scratch).iterdir()):
            file.replace(folder / file.name)


def _write(data: Dataset, folder: Path, kind: Kind) -> None:
    for name, table in data.tables.items():
        if kind == "csv":
            write_csv(table, folder / f"{name}.csv")
        else:
            table.write_parquet(folder / f"{name}.parquet")
    write_csv(dictionary(data.study.shape.features), folder / _DICTIONARY)
    (folder / _POLICIES).mkdir()
    for agent, policy in data.policies.items():
        Saved(policy, data.study.description).save(folder / _POLICIES / f"{agent}.policy")
    settings = {
        "format": FORMAT,
        "basiltamer": version("basiltamer"),
        "tables": kind,
        "withdrawals": data.withdrawals,
        "refit": data.refit,
        "simulated": data.simulated,
        "study": _public(settings_of(data.study.file)),
    }
    (folder / _SETTINGS).write_text(json.dumps(settings, indent=2, ensure_ascii=False), "utf-8")


def _public(settings: dict[str, Any]) -> dict[str, Any]:
    """Without the codes that earn payment, and without the paths of this machine."""
    for name, pool in settings["pools"].items():
        settings["pools"][name] = {key: pool[key] for key in ("cap", "id_parameter")}
    for circumstance in settings["circumstances"].values():
        circumstance["picture"] = Path(circumstance["picture"]).name
    return settings


def read_export(folder: Path) -> Dataset:
    if not (folder / _SETTINGS).is_file():
        raise InvalidInput(f"{folder} is not a folder from `basil export`: it lacks {_SETTINGS}")
    try:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        if settings["format"] != FORMAT:
            raise InvalidInput(
                f"it has format {settings['format']}, and this version reads {FORMAT}"
            )
        file, kind = StudyFile.model_validate(settings["study"]), settings["tables"]
        about = int(settings["withdrawals"]), str(settings["refit"]), bool(settings["simulated"])
    except (ValueError, KeyError, TypeError) as error:
        raise InvalidInput(f"{folder / _SETTINGS} cannot be used: {error}") from None
    saved = {path.stem: load_policy(path) for path in sorted(folder.glob(f"{_POLICIES}/*.policy"))}
    if not saved:
        raise InvalidInput(f"{folder / _POLICIES} holds no policy, so nobody has taught this study")
    study = Study(file, next(iter(saved.values())).study)
    tables = {name: _read(folder / f"{name}.{kind}", study.shape.features) for name in COLUMNS}
    policies = {agent: one.policy for agent, one in saved.items()}
    return Dataset(study, tables, policies, *about)


def _read(path: Path, width: int) -> pl.DataFrame:
    schema = schema_of(path.stem, width)
    try:
        if path.suffix == ".csv":
            table = pl.read_csv(path, schema_overrides=schema, infer_schema=False, glob=False)
            table = table.with_columns(pl.col(pl.String).str.strip_prefix("'"))
        else:
            table = pl.read_parquet(path, glob=False)
        table = table.select(pl.col(name).cast(kind) for name, kind in schema.items())
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0][:200]
        raise InvalidInput(f"{path} is not as `basil export` wrote it: {reason}") from None
    needed = {"lesson", "trainer", "time", "received", "value", "x1"} & set(schema)
    if blank := [name for name in sorted(needed) if table[name].has_nulls()]:
        raise InvalidInput(f"{path} is not as `basil export` wrote it: {blank[0]} has blanks")
    return table
