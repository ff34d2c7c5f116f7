"""The one timing routine."""

import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

# A child's peak memory starts from its parent's size, so a small process launches it.
_LAUNCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float  # the median
    fastest: float
    slowest: float
    peak_gb: float  # resident memory; for a function, that of this whole process
    peak_gpu_gb: float

    def __str__(self) -> str:
        gpu = f", {self.peak_gpu_gb:.2f} GB on the GPU" if self.peak_gpu_gb else ""
        spread = f"{self.fastest:.3g} to {self.slowest:.3g}"
        return f"{self.seconds:.3g} s ({spread}), {self.peak_gb:.2f} GB{gpu}"


def measure(
    work: Callable[[], object] | Sequence[object], runs: int = 5, warm_up: int = 1
) -> Timing:
    """Time a function in this process, or a command as a whole process."""
    seconds, peaks = [], []
    for _ in range(warm_up + runs):
        on_gpu = torch.cuda.is_initialized()
        if on_gpu:
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()
        elapsed, peak = _call(work) if callable(work) else _spawn(work)
        seconds.append(elapsed)
        peaks.append(peak)
    seconds = seconds[warm_up:]
    gpu = torch.cuda.max_memory_allocated() if on_gpu else 0
    median = statistics.median(seconds)
    return Timing(median, min(seconds), max(seconds), max(peaks[warm_up:]) / 1e9, gpu / 1e9)


def _call(work: Callable[[], object]) -> tuple[float, int]:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return elapsed, int(peak) * 1024


def _spawn(command: Sequence[object]) -> tuple[float, int]:
    launcher = [sys.executable, "-S", "-c", _LAUNCH, *map(str, command)]
    done = subprocess.run(launcher, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds, peak_kb = done.stdout.split()
    return float(seconds), int(peak_kb) * 1024


def machine() -> str:
    cpu = re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0]
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return (
        f"{cpu or platform.machine()}, {torch.get_num_threads()} threads, {gpu}, "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
