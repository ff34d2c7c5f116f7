"""Which corpora to train on: the files of a folder, or the domains of one file."""

from pathlib import Path

import typer

import domainsift as ds


def main(sources: Path, target: Path) -> None:
    ranking = ds.rank(sources, target, report="corpora.html")
    print(ranking)
    print("Train on:", ranking.recommended)


if __name__ == "__main__":
    typer.run(main)
