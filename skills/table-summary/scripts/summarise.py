"""Prints exact figures for each column of a CSV or TSV file."""

import argparse
import csv
import re
import sys
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import zip_longest
from statistics import median
from typing import Optional

NUMBER = re.compile(r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?")
SWAP_MARKS = str.maketrans(",.", ".,")
MOST_GROUPS = 20


def read_rows(path: str, skip: int) -> list[list[str]]:
    with open(path, encoding="utf-8-sig", newline="") as file:
        lines = file.readlines()[skip:]
    start = [line for line in lines[:20] if line.strip()]
    delimiter = max("\t;,|", key=lambda mark: sum(len(row) > 1 for row in csv.reader(start, delimiter=mark)))
    rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter))
    return [row for row in rows if any(row)]


def number_in(cell: str, decimal_comma: bool) -> Optional[Decimal]:
    text = cell.translate(SWAP_MARKS) if decimal_comma else cell
    return Decimal(text.replace(",", "")) if NUMBER.fullmatch(text) else None


def commonest(cells: list[str]) -> str:
    return ", ".join(f"{cell[:40]!r} ({count})" for cell, count in Counter(cells).most_common(3))


def describe(cells: tuple[str, ...], numbers: list[Optional[Decimal]]) -> str:
    found = [number for number in numbers if number is not None]
    words = [cell for cell, number in zip(cells, numbers) if cell and number is None]
    parts = []
    if found:
        total = sum(found)
        parts.append(
            f"{len(found)} numbers, sum {total}, mean {round(total / len(found), 4)}, "
            f"median {median(found)}, from {min(found)} to {max(found)}"
        )
    if words:
        parts.append(f"{len(words)} not numbers, {len(set(words))} distinct, most often {commonest(words)}")
    if "" in cells:
        parts.append(f"{cells.count('')} empty")
    return "; ".join(parts)


def totals_by(groups: tuple[str, ...], numbers: list[Optional[Decimal]]) -> list[str]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for group, number in zip(groups, numbers):
        if number is not None:
            totals[group or "(empty)"] += number
    lines = [f"  {group}: {total}" for group, total in Counter(totals).most_common(MOST_GROUPS)]
    return lines + ([f"  and {len(totals) - MOST_GROUPS} more"] if len(totals) > MOST_GROUPS else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--by", metavar="COLUMN")
    parser.add_argument("--decimal-comma", action="store_true")
    parser.add_argument("--skip", type=int, default=0, metavar="N")
    options = parser.parse_args()
    try:
        rows = read_rows(options.path, options.skip)
    except (OSError, UnicodeError, csv.Error) as error:
        sys.exit(f"Cannot read {options.path} as a UTF-8 table: {error}")
    if len(rows) < 2:
        sys.exit(f"{options.path} has no rows below its header.")
    if any(any(row[len(rows[0]) :]) for row in rows):
        sys.exit("Some rows are longer than the header. If a title stands above it, use --skip.")
    columns = [(name, tuple(cells)) for name, *cells in zip_longest(*rows, fillvalue="") if name or any(cells)]
    groups = next((cells for name, cells in columns if name.lower() == (options.by or "").lower()), ())
    if options.by and not groups:
        sys.exit(f"There is no column {options.by}. The columns are: {', '.join(rows[0])}")

    print(f"{len(rows) - 1} rows, {len(columns)} columns. The last row: {' | '.join(rows[-1])[:200]}")
    for name, cells in columns:
        numbers = [number_in(cell, options.decimal_comma) for cell in cells]
        print(f"{name}: {describe(cells, numbers)}")
        if options.by and cells is not groups:
            for line in totals_by(groups, numbers):
                print(line)


if __name__ == "__main__":
    main()
