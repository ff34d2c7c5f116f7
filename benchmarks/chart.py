"""Draw the README's chart from the tables in docs/benchmarks.md.

python -m benchmarks.chart
"""

import re
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
# Where each name goes beside its point.
OFFSETS = {
    "guided": (8, 2),
    "coverage": (8, 4),
    "importance": (8, -4),
    "domain": (8, -8),
    "subset": (8, -3),
    "instance": (8, -3),
    "DSIR": (-34, -3),
}


def main() -> None:
    text = (DOCS / "benchmarks.md").read_text(encoding="utf-8").replace("`", "").replace("*", "")

    def figure_of(name: str, skipped: str = "") -> float:
        return float(re.findall(rf"^\| {name} \| {skipped}([\d.]+) \|", text, re.MULTILINE)[0])

    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, offset in OFFSETS.items():
        point = figure_of(name, r"1,600 \| "), figure_of(name)
        axes.plot(*point, "o", color="#ea580c" if name == "DSIR" else "#2563eb")
        axes.annotate(name, point, offset, textcoords="offset points")
    for name in ("The whole pool", "random"):
        axes.axhline(figure_of(name), color="#9ca3af", linestyle="--", linewidth=1)
        axes.text(40, figure_of(name) + 0.1, name.lower(), color="#6b7280")
    axes.set(xscale="log", xlabel="Seconds to select from a million reviews", ylabel="Accuracy, %")
    axes.set_xticks([3, 10, 30, 100, 300], ["3", "10", "30", "100", "300"])
    axes.margins(y=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(DOCS / "accuracy-and-time.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
