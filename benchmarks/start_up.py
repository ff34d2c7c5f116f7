"""What the command line costs before any real work, beside importing torch.

python -m benchmarks.start_up
"""

import sys

from benchmarks.timing import machine, measure
from benchmarks.whole_job import DOMAINSIFT

SMALL = ["select", "examples/data/pool.csv", "--target", "examples/data/target.txt", "-n", 10]

if __name__ == "__main__":
    print(machine())
    for name, command in {
        "--help": [*DOMAINSIFT, "--help"],
        "import torch": [sys.executable, "-c", "import torch"],
        "the demo's selection": [*DOMAINSIFT, *SMALL],
    }.items():
        print(f"{name}: {measure(command, runs=9).seconds:.2f} s")
