"""Keeps a spreadsheet from running the text of a CSV file."""

import polars as pl

_FORMULA = r"^('|[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"
"""How a cell that it might run begins. Our own mark is there so that it can be taken off."""
_NUMBER = r"^-\d+(\.\d+)?$"


def without_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Text that looks like one gets an apostrophe before it."""
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return table.with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))
