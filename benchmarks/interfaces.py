"""Each task through the command line and a notebook, against a Python script; and worker counts."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import nbformat
from common import Timing, load_pilot
from processes import make_cli_command, make_python_command, make_timing, measure_interleaved

from smallval.evaluation import compile_kernels

# For each task, the command's arguments and the equivalent Python call on `table`.
TABLE_TASKS = {
    "assess": ("{path} --label label", "sv.assess(table)"),
    "compare": (
        "{path} --label label --model default --model svm --model lda",
        "sv.compare_models(table, models=['default', 'svm', 'lda'])",
    ),
    "plan": (
        "--table {path} --label label --target 0.6 --model svm",
        "population = sv.fit_simulation(table.X, table.y); "
        "sv.plan_sample_size(population=population, target=0.6, model='svm')",
    ),
}
TABLE_SHAPES = [(60, 970), (600, 970)]
# Short and longer runs of the commands that have `--jobs`.
PARALLEL_WORKLOADS = [
    "reproduce larracy -p iterations 2",
    "reproduce larracy -p iterations 30",
    "reproduce qvt -p parts planted -p simulations 2",
    "compare {path} --label label --model default --model logistic",
    "compare {path} --label label --model default --model qvt-lasso",
]


def run_benchmarks(data_directory: Path | None) -> Iterator[Timing]:
    compile_kernels()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        paths = [directory / f"pilot{n}.csv" for n, _ in TABLE_SHAPES]
        for path, (n, n_features) in zip(paths, TABLE_SHAPES, strict=True):
            load_pilot(n, n_features, data_directory).to_csv(path, index=False)
            yield from time_table_tasks(path, f"{n} × {n_features}")
        yield from time_paper()
        yield from time_workers(paths[0])
        yield time_roster(directory)


def time_table_tasks(path: Path, size: str) -> Iterator[Timing]:
    notebook_path = path.with_suffix(".ipynb")
    for task, (arguments, call) in TABLE_TASKS.items():
        code = f"import smallval as sv; table = sv.read_table({str(path)!r}, 'label'); {call}"
        nbformat.write(
            nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]), notebook_path
        )
        script, command, notebook = measure_interleaved(
            make_python_command(code),
            make_cli_command(f"{task} {arguments.format(path=path)}"),
            make_cli_command(str(notebook_path), "jupyter-execute"),
        )
        yield make_timing(f"smallval {task}, with its report", size, "a script", command, script)
        yield make_timing(f"{task} in a new notebook kernel", size, "a script", notebook, script)


def time_paper() -> Iterator[Timing]:
    for iterations in (2, 20):
        code = f"from smallval.papers import larracy; larracy.run(iterations={iterations})"
        script, command, notebook = measure_interleaved(
            make_python_command(code),
            make_cli_command(f"reproduce larracy -p iterations {iterations}"),
            make_cli_command(f"run 7 -p iterations {iterations}"),
        )
        size = f"{iterations} iterations"
        yield make_timing("smallval reproduce larracy", size, "a script", command, script)
        yield make_timing(
            "smallval run 7, with figures and HTML", size, "a script", notebook, script
        )


def time_workers(path: Path) -> Iterator[Timing]:
    for workload in PARALLEL_WORKLOADS:
        arguments = workload.format(path=path)
        usages = measure_interleaved(
            make_cli_command(arguments), make_cli_command(f"{arguments} --jobs 1"), min_duration=5
        )
        feature = f"smallval {workload.format(path='TABLE')}"
        yield make_timing(feature, "default workers", "--jobs 1", *usages)


def time_roster(directory: Path) -> Timing:
    commands = []
    for student_count in (60, 1):
        path = directory / f"roster{student_count}.csv"
        rows = "".join(f"s{index:03},Student {index}\n" for index in range(student_count))
        path.write_text(f"id,name\n{rows}", encoding="utf-8")
        commands.append(make_cli_command(f"course 1 2 --roster {path}"))
    usages = measure_interleaved(*commands)
    return make_timing("smallval course 1 2 --roster", "60 students", "one student", *usages)
