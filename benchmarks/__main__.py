"""Run every benchmark, or those named, and print a Markdown table for each."""

import argparse
import importlib
import pkgutil
import statistics
from pathlib import Path

from benchmarks.baseline import bvp_seconds
from benchmarks.harness import Row

_NOT_BENCHMARKS = {"__main__", "baseline", "browsing", "harness", "samples"}


def main() -> None:
    """Time each module beside its own measurement of B."""
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="modules of this folder; by default, all")
    for name in parser.parse_args().names or sorted(set(names) - _NOT_BENCHMARKS):
        rows = importlib.import_module(f"benchmarks.{name}").rows
        unit = statistics.median(bvp_seconds() for _ in range(3))
        print(f"\n### {name} (B = {1000 * unit:.0f} ms)\n")
        print("| Work | Seconds | B | Goal in B | Peak MB | Notes |\n" + "| --- " * 6 + "|")
        for row in rows():
            print(_line(row, unit), flush=True)


def _line(row: Row, unit: float) -> str:
    seconds = in_units = goal = memory = ""
    if row.seconds is not None:
        seconds, in_units = f"{row.seconds:.3g}", f"{row.seconds / unit:.3g}"
        if row.goal is not None:
            goal = f"{row.goal:.3g}" + (" **missed**" if row.seconds / unit > row.goal else "")
    if row.peak_bytes is not None:
        memory = f"{row.peak_bytes / 1e6:.0f}"
    return f"| {row.name} | {seconds} | {in_units} | {goal} | {memory} | {row.note} |"


if __name__ == "__main__":
    main()
