"""Progress bars on stderr for loops that last over two seconds, unless TQDM_DISABLE is set."""

import os
import sys
from collections.abc import Iterable, Iterator
from multiprocessing import parent_process
from operator import length_hint
from threading import RLock
from typing import Any

from tqdm import tqdm

DELAY_SECONDS = 2.0
BAR_FORMAT = "{l_bar}{bar}| {n}/{total} [{elapsed}<{remaining}]"


class _TerminalBar(tqdm):
    """A bar that is redrawn in place, without tqdm's monitor thread."""

    monitor_interval = 0


_TerminalBar.set_lock(RLock())  # tqdm's own lock starts multiprocessing's resource tracker.


class _LogBar(_TerminalBar):
    """A bar for a log file: only the outermost prints, at exponentially growing intervals."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None and self.pos == 0:
            print(self, file=self.fp, flush=True)
            self.mininterval: float = 3 * max(self.mininterval, DELAY_SECONDS)


def track_progress[Item](items: Iterable[Item], label: str, total: int = 0) -> Iterator[Item]:
    """Yield `items` with a progress bar. `total` is their number, if `items` has no length."""
    with track_task(label, total or length_hint(items)) as bar:
        for item in items:
            yield item
            bar.update()


def iter_batches(count: int, batch_size: float, label: str) -> Iterable[slice]:
    """Slice `count` items into batches of `batch_size`, with a bar if there are several."""
    step = max(1, int(batch_size))
    slices = [slice(start, start + step) for start in range(0, count, step)]
    return track_progress(slices, label) if len(slices) > 1 else slices


def track_task(label: str, total: int) -> tqdm:
    """Return a context manager for a bar of `total` steps, each reported by its `update`."""
    return _make_bar(desc=label, total=total, bar_format=BAR_FORMAT, delay=DELAY_SECONDS)


def show_status(label: str) -> tqdm:
    """Return a context manager that shows `label` at once, for a slow step that has no parts."""
    return _make_bar(desc=label, bar_format="{desc}...")


def _make_bar(**options: Any) -> tqdm:
    # Workers stay silent, since their bars would overwrite the main process's.
    is_disabled = bool(os.environ.get("TQDM_DISABLE") or parent_process())
    is_disabled = is_disabled or sys.stderr is None or sys.stderr.closed
    is_interactive = is_disabled or sys.stderr.isatty() or "ipykernel.zmqshell" in sys.modules
    bar_class = _TerminalBar if is_interactive else _LogBar
    return bar_class(disable=is_disabled, leave=False, miniters=1, ascii=" #", **options)
