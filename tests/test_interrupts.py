"""Ctrl-C ends a command with one line, and leaves no worker or kernel running."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import joblib
import psutil
import pytest

from smallval._interrupts import propagate_interrupt
from smallval.cli import main

PROGRESS_LINE = re.compile(r"%\||\.\.\.$")  # Slow steps have printed these before the interrupt.
TABLE = "pilot.csv --label diagnosis"
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="signals a POSIX process group")
needs_workers = pytest.mark.skipif(joblib.cpu_count() < 2, reason="starts no worker on one core")


def wait_until(condition, timeout=180):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def has_descendant(process, argument):
    with suppress(psutil.NoSuchProcess):
        return any(argument in " ".join(child.cmdline()) for child in process.children(True))
    return False


def interrupt_command(arguments, directory, is_ready):
    """Press Ctrl-C as a terminal does once `is_ready(process)`, and return the lines of stderr."""
    variables = {"SMALLVAL_CACHE": "cache", "JUPYTER_DATA_DIR": "jupyter"}
    environment = os.environ | {name: str(directory / path) for name, path in variables.items()}
    script = "import sys; from smallval.cli import main; sys.exit(main())"
    process = psutil.Popen(
        [sys.executable, "-c", script, *arguments.split()],
        cwd=directory,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A shell's & ignores it.
    )
    descendants = []
    try:
        wait_until(lambda: process.poll() is not None or is_ready(process))
        assert process.poll() is None, process.stderr.read()
        descendants = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        stderr = process.communicate(timeout=30)[1]  # Also waits for each process that shares it.
        assert process.returncode == 130, stderr
        wait_until(lambda: not any(map(is_running, descendants)), timeout=2)
        return [line for line in stderr.splitlines() if not PROGRESS_LINE.search(line)]
    finally:
        for survivor in filter(is_running, [process, *descendants]):
            survivor.kill()


@pytest.mark.parametrize(
    ("arguments", "descendant"),
    [
        pytest.param("reproduce larracy --jobs 2", "LokyProcess", marks=needs_workers),
        ("book", "ipykernel"),
        pytest.param("run 4", "LokyProcess", marks=[needs_workers, pytest.mark.exhaustive]),
        pytest.param("course", "ipykernel", marks=pytest.mark.exhaustive),
        *(
            pytest.param(arguments, "LokyProcess", marks=[needs_workers, pytest.mark.exhaustive])
            for arguments in (
                f"assess {TABLE} --model forest",
                f"compare {TABLE} --model all",
                "plan --effects 0.5,0.5 --target 0.6 --model forest",
            )
        ),
    ],
)
def test_interrupt_ends_workers_and_kernels(arguments, descendant, tmp_path):
    shutil.copy(Path(__file__).parent / "fixtures/0.3.0/pilot.csv", tmp_path)
    lines = interrupt_command(
        arguments, tmp_path, lambda process: has_descendant(process, descendant)
    )
    assert lines == ["smallval: interrupted"]
    assert not (tmp_path / "_build").exists()


@pytest.mark.exhaustive
@pytest.mark.parametrize("cpu_seconds", [0.5, 4])  # While it imports, and while it works.
@pytest.mark.parametrize(
    "arguments", ["preview 4 11 reference", "plan --effects 0.3 --n-features 2000 --target 0.55"]
)
def test_interrupt_ends_a_single_process(arguments, cpu_seconds, tmp_path):
    lines = interrupt_command(
        arguments, tmp_path, lambda process: process.cpu_times().user > cpu_seconds
    )
    assert lines == ["smallval: interrupted"]


@pytest.mark.exhaustive
def test_interrupt_ends_grading_and_its_kernel(tmp_path):
    (tmp_path / "roster.csv").write_text("id\nstudent1\n")
    options = ["--only", "nbgrader", "--roster", str(tmp_path / "roster.csv")]
    assert main(["course", "2", *options, "--out", str(tmp_path)]) == 0
    lines = interrupt_command(
        "grade . nbgrader/handouts/by_student",
        tmp_path,
        lambda process: has_descendant(process, "ipykernel"),
    )
    assert lines == ["smallval: interrupted"]
    assert not list(tmp_path.glob("nbgrader/autograded/**/*.ipynb"))


@pytest.mark.exhaustive
def test_interrupt_ends_jupyterlab_and_the_compiler(tmp_path):
    lines = interrupt_command(
        "lab --no-browser --port 0", tmp_path, lambda _: any(tmp_path.glob("jupyter/*/*.html"))
    )
    assert lines[-1] == "smallval: interrupted"
    assert "Traceback" not in "".join(lines)


@pytest.fixture
def default_handler():
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def test_interrupt_that_a_library_wraps_is_propagated(default_handler, capsys):
    with pytest.raises(KeyboardInterrupt), propagate_interrupt():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            print("the library's traceback", file=sys.stderr)
            raise ImportError from None
    assert capsys.readouterr().err == ""
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_interrupt_that_python_ignores_is_raised_again(default_handler):
    class InterruptedFinalizer:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    has_finished = False
    with pytest.raises(KeyboardInterrupt), propagate_interrupt():
        InterruptedFinalizer()
        for _ in range(500):
            time.sleep(0.01)
        has_finished = True
    assert not has_finished
