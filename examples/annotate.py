"""Rows to annotate, as a spreadsheet, and then more that add to what those teach."""

from pathlib import Path

import typer

import domainsift as ds


def main(pool: Path, target: Path, first: int = 2000, more: int = 1000) -> None:
    print(ds.select(pool, target, first, no_labels=True, output="first.xlsx"))
    # The spreadsheet may come back sorted and with new columns: its rows are matched by text.
    print(ds.select(pool, target, more, no_labels=True, extend="first.xlsx", output="more.xlsx"))


if __name__ == "__main__":
    typer.run(main)
