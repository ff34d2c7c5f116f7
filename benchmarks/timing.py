"""The one timing routine."""

import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch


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
    Path("/proc/self/clear_refs").write_text("5")  # a child's peak starts from its parent's
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return elapsed, usage.ru_maxrss * 1024


def machine() -> str:
    cpu = re.findall(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[0]
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return (
        f"{cpu or platform.machine()}, {torch.get_num_threads()} threads, {gpu}, "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
