"""Time smallval and its peers, print the timings, and store them for the performance page.

Each group is stored as it finishes, and the other groups keep their stored timings.
"""

import argparse
import importlib
import json
import os
import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from smallval.papers import results

GROUPS = [
    "larracy",
    "engine",
    "search",
    "selection",
    "boruta",
    "classifier",
    "compare",
    "plan",
    "assess",
    "scaling",
    "startup",
    "interfaces",
]
STORED_DIRECTORY = results.STORED / "benchmarks"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", choices=GROUPS, help="default: all")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the second paper's data sets")
    parser.add_argument("--no-store", dest="store", action="store_false", help="only print")
    args = parser.parse_args(argv)
    for group in args.groups or GROUPS:
        module = importlib.import_module(group)
        with threadpool_limits(1):
            timings = pd.DataFrame(module.run_benchmarks(args.data))
        if args.store:
            store_timings(group, timings, STORED_DIRECTORY)
        table = timings.drop(columns="note")
        table.insert(5, "ratio", table.peer_s / table.ours_s)
        print(table.to_string(index=False, float_format="{:.4g}".format, na_rep=""), flush=True)


def store_timings(group: str, timings: pd.DataFrame, directory: Path) -> None:
    """Replace one group's table, and record the version and hardware that it was measured with."""
    provenance = json.loads((directory / results.PROVENANCE).read_bytes())
    environments = provenance["parameters"]["environments"]
    environments[group] = f"smallval {version('smallval')} on {describe_hardware()}"
    tables = results.load(directory) | {group: timings}
    results.save_tables(tables, directory, {"environments": environments}, overwrite=True)


def describe_hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return f"{os.cpu_count()} cores of {next(models, platform.machine())}, {platform.system()}"


if __name__ == "__main__":
    main()
