"""The rows below a header, a batch at a time.

A batch is a dataframe of text with the columns "0", "1", ..., one for each cell of the header, and
"line", the line on which each row starts.
"""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

import polars as pl

from basiltamer.analysis.ratings_columns import quote
from basiltamer_client.sdk.errors import InvalidInput

CELLS_PER_BLOCK = 500_000
RECORDS_PER_BATCH = 512
"""Few enough that their Python objects stay in the processor's cache."""

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


def text_batches(
    lines: Iterator[str], first_line: int, separator: str, header: list[str]
) -> Iterator[pl.DataFrame]:
    """Polars splits the lines until one has a quote or too many cells.

    The standard library takes over from there. It is slower, but reads a quote inside a bare cell
    (5" screen) as spreadsheets do, and knows on which line a row is malformed.
    """
    schema = {str(at): pl.String for at in range(len(header))}
    while block := list(islice(lines, 1 + CELLS_PER_BLOCK // len(header))):
        # The first line sets the width, whatever the lines below it hold.
        text = separator.join(schema) + "\n" + "".join(block)
        if '"' in text:
            break
        try:
            batch = pl.read_csv(text.encode(), separator=separator, schema=schema)
        except pl.exceptions.PolarsError:
            break
        yield batch.with_columns(line=pl.int_range(first_line, first_line + len(batch)))
        first_line += len(block)
    yield from record_batches(_split(chain(block, lines), first_line, separator), header)


def record_batches(records: Iterator[Record], header: list[str]) -> Iterator[pl.DataFrame]:
    """Rows that are already split. A short one ends in blanks."""
    while batch := list(islice(records, RECORDS_PER_BATCH)):
        lines, rows = zip(*batch, strict=True)
        cells = list(zip_longest(*rows, fillvalue=""))
        if len(cells) > len(header):
            _check_width(batch, header)
        cells += [("",) * len(rows)] * (len(header) - len(cells))
        columns = [pl.Series(str(at), cells[at], pl.String) for at in range(len(header))]
        yield pl.DataFrame([*columns, pl.Series("line", lines, pl.Int64)])


def _split(lines: Iterable[str], first_line: int, separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InvalidInput(
            f"line {line}: a quoted cell does not end properly ({error}). Close its quote just "
            "before the separator, and double any quote inside it"
        ) from None


def _check_width(batch: list[Record], header: list[str]) -> None:
    named = max(at for at, name in enumerate(header) if name.strip()) + 1
    for line, cells in batch:
        if len(cells) > len(header) and (extra := [cell for cell in cells[named:] if cell.strip()]):
            raise InvalidInput(
                f"line {line}: {quote(extra[0])} stands beyond the header's {named} columns. Put "
                "quotes round any cell that holds the separator, such as a decimal comma"
            )
