"""The wall time and peak memory of whole processes. Measure them on an idle Linux machine."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import Timing

type Command = list[str]

# A process inherits its parent's peak memory, so a minimal launcher starts each command.
LAUNCHER_CODE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class ResourceUsage(NamedTuple):
    """A command's wall time, and the peak memory of its largest process."""

    seconds: float
    peak_mb: float


def measure_command(command: Command) -> ResourceUsage:
    """Run `command` in an empty directory, with an empty result cache."""
    with tempfile.TemporaryDirectory() as directory:
        env = os.environ | {"SMALLVAL_CACHE": directory}
        launcher = [sys.executable, "-c", LAUNCHER_CODE, *command]
        seconds, kilobytes = subprocess.check_output(launcher, cwd=directory, env=env).split()
        return ResourceUsage(float(seconds), int(kilobytes) // 1024)


def measure_interleaved(*commands: Command, min_duration: float = 10) -> list[ResourceUsage]:
    """Return each command's mean time and peak memory, over rounds of `min_duration` in total."""
    start = time.perf_counter()
    rounds = []
    while time.perf_counter() - start < min_duration:
        rounds.append(list(map(measure_command, commands)))
    mean_seconds = np.mean(rounds, axis=0)[:, 0]
    peak_mb = np.max(rounds, axis=0)[:, 1]
    return list(map(ResourceUsage, mean_seconds, peak_mb, strict=True))


def make_python_command(code: str) -> Command:
    return [sys.executable, "-c", code]


def make_cli_command(arguments: str, program: str = "smallval") -> Command:
    return [str(Path(sys.executable).with_name(program)), *shlex.split(arguments)]


def make_timing(
    feature: str, size: str, peer_name: str, usage: ResourceUsage, peer: ResourceUsage
) -> Timing:
    return Timing(
        feature, size, peer_name, usage.seconds, peer.seconds, "", usage.peak_mb, peer.peak_mb
    )
