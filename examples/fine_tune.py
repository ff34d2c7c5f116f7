"""The best rows to fine-tune on, and a page that shows what they are."""

from pathlib import Path

import typer

import domainsift as ds


def main(pool: Path, target: Path, n: int = 5000) -> None:
    chosen = ds.select(pool, target, n, output="train.jsonl", report="train.html")
    print(chosen)


if __name__ == "__main__":
    typer.run(main)
