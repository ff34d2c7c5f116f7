"""DSIR (`data-selection` on PyPI) as a whole process, with a worker for each core.

python -m benchmarks.dsir POOL.jsonl TARGET.jsonl N
"""

import sys
import tempfile
from pathlib import Path


def run_dsir(pool: Path, target: Path, n: int, folder: Path) -> Path:
    """Select n rows and return the folder of JSON Lines files that holds them."""
    from data_selection import HashedNgramDSIR

    dsir = HashedNgramDSIR([str(pool)], [str(target)], str(folder / "cache"), min_example_length=0)
    dsir.fit_importance_estimator(num_tokens_to_fit="auto")
    dsir.compute_importance_weights()
    dsir.resample(str(folder / "chosen"), n, cache_dir=str(folder / "unfinished"))
    return folder / "chosen"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run_dsir(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), Path(scratch))
