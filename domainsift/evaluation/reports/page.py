"""A page of sentences, tables and plots, which fetches nothing and runs no script."""

import base64
import io
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from domainsift.corpus.output import replacing
from domainsift.display import Block, Table, as_html, escaped
from domainsift.errors import extra

GREY, BLUE, ORANGE = "#9ca3af", "#2563eb", "#ea580c"

_LIBRARIES = ("domainsift", "torch", "numpy", "scikit-learn")
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #111827; background: white;
  max-width: 60em; margin: 2em auto; padding: 0 1em }
h2 { margin: 1.8em 0 0.4em; font-size: 1.2em }
p { margin: 0.3em 0; overflow-wrap: anywhere }
img { max-width: 100% }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: 0.8em 0 }
th, td { padding: 0.25em 0.6em; border-bottom: 1px solid #e5e7eb; vertical-align: top;
  font-variant-numeric: tabular-nums }
td { max-width: 36em; overflow-wrap: break-word }
</style>
"""


class Page:
    def __init__(self, title: str) -> None:
        self._parts = [_HEAD, f"<title>{escaped(title)}</title><h1>{escaped(title)}</h1>"]

    def add(self, *blocks: Block) -> None:
        self._parts.append(as_html(blocks))

    def section(self, heading: str, *blocks: Block) -> None:
        self._parts.append(f"<h2>{escaped(heading)}</h2>")
        self.add(*blocks)

    @contextmanager
    def plot(self, description: str, height: float, **labels: str) -> Iterator[Any]:
        """Yield matplotlib axes. Users' text goes in tables instead, where any script shows."""
        figure = extra("matplotlib.figure", "report").Figure((7.5, height), layout="constrained")
        axes = figure.subplots()
        axes.set(**labels)
        axes.spines[["top", "right"]].set_visible(False)
        yield axes
        if axes.get_legend_handles_labels()[0]:
            figure.legend(loc="outside right upper", frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=160, metadata={"Software": None})
        data = base64.b64encode(image.getvalue()).decode()
        self._parts.append(
            f'<img width="750" alt="{escaped(description)}" src="data:image/png;base64,{data}">'
        )

    def write(self, path: Path, arguments: Mapping[str, str]) -> None:
        versions = [f"{name} {version(name)}" for name in _LIBRARIES]
        self.section(
            "To repeat this run",
            f"{', '.join(versions)} and Python {platform.python_version()}.",
            Table(["Argument", "Value"], list(arguments.items()), text_columns=2),
        )
        with replacing(path) as file:
            file.write("\n".join(self._parts).encode())
