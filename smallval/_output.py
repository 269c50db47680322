"""Write a command's output files atomically, without replacing a user's files.

Each output directory has a manifest with the SHA-256 digest of every file that smallval wrote
there. A file may be replaced only while it matches its digest.
"""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

MAX_LISTED_FILES = 3
type FileContent = str | bytes | Path  # Text (written as UTF-8), bytes, or a file to copy.


class OverwriteError(FileExistsError):
    """Writing would replace a file that smallval did not write, or that has been modified."""


class OutputDirectory:
    """The destination of a command: call `check_files`, compute, then call `write_files`.

    Parameters
    ----------
    path : str or Path
        The directory. `write_files` creates it.
    overwrite : bool, default=False
        Whether to replace a file that is not in the manifest, or no longer matches it. A file
        whose name is not written is never replaced or deleted on that account.
    prune : bool, default=False
        Whether each write is a complete tree, such as a site, which supersedes the previous one.
        The unmodified files of the previous tree that the new one lacks are then deleted.
    is_unmodified : callable, optional
        Called with the path of a file that is not in the manifest. It returns True if the file's
        own content shows that smallval wrote it and that it has not been modified.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        overwrite: bool = False,
        prune: bool = False,
        is_unmodified: Callable[[Path], bool] | None = None,
    ) -> None:
        self.path = Path(path)
        self.overwrite = overwrite
        self.prune = prune
        self.is_unmodified = is_unmodified
        # A tree has its own manifest, so that pruning spares the output of other commands.
        self.manifest_name = ".smallval-tree.json" if prune else ".smallval.json"

    def check_files(self, names: Iterable[str]) -> None:
        """Raise OSError unless the files `names` (relative paths) can be written. Create nothing.

        With `prune`, the files of the previous tree are checked too.
        """
        manifest = self.read_manifest()
        all_names = list(dict.fromkeys([*names, *(manifest if self.prune else ())]))
        for directory in {self.path, *((self.path / name).parent for name in all_names)}:
            _check_writable(directory)
        self._check_conflicts(all_names, manifest)

    def write_files(
        self, files: Mapping[str, FileContent], obsolete: Collection[str] = ()
    ) -> list[Path]:
        """Write all of `files`, keyed by relative path, or none of them. Return their paths.

        Each of the files `obsolete` is deleted with them, if it still matches the manifest.
        """
        _check_writable(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        with _make_staging_directory(self.path) as temporary:
            staging = Path(temporary, "new")
            digests = {name: _stage_file(staging / name, files[name]) for name in files}

            # Check again, since a file may have been edited during the computation.
            manifest = self.read_manifest()
            changed = [name for name in files if compute_digest(self.path / name) != digests[name]]
            self._check_conflicts(changed, manifest)
            stale = self._find_stale_files(manifest, files, obsolete)

            retained = {name: manifest[name] for name in manifest if name not in stale}
            manifest = digests if self.prune else retained | digests
            _stage_file(staging / self.manifest_name, _format_manifest(manifest))
            self._commit_files([*files, self.manifest_name], stale, staging, Path(temporary, "old"))
        return [self.path / name for name in files]

    def record_files(self, names: Iterable[str]) -> None:
        """Add to the manifest the files `names`, which a library has written for smallval."""
        manifest = self.read_manifest() | {name: compute_digest(self.path / name) for name in names}
        write_atomically(self.path / self.manifest_name, _format_manifest(manifest).encode())

    def read_manifest(self) -> dict[str, str]:
        """Return the digest of each file written earlier. A corrupt manifest counts as empty."""
        try:
            digests = dict(json.loads((self.path / self.manifest_name).read_bytes())["sha256"])
        except OSError, ValueError, LookupError, TypeError:
            return {}
        return {
            name: digest
            for name, digest in digests.items()
            if not Path(name).anchor and ".." not in Path(name).parts
        }

    def _check_conflicts(self, names: Iterable[str], manifest: Mapping[str, str]) -> None:
        conflicts = []
        for name in names:
            path = self.path / name
            if path.is_dir():
                raise IsADirectoryError(f"cannot write the file {path}: it is a directory")
            if self.overwrite or not os.path.lexists(path):
                continue
            if name in manifest:
                if compute_digest(path) != manifest[name]:
                    conflicts.append(f"{path} (modified since smallval wrote it)")
            elif not (self.is_unmodified and self.is_unmodified(path)):
                conflicts.append(f"{path} (not recorded as smallval's output)")
        if conflicts:
            message = f"refusing to replace {', '.join(conflicts[:MAX_LISTED_FILES])}"
            if len(conflicts) > MAX_LISTED_FILES:
                message += f" and {len(conflicts) - MAX_LISTED_FILES} more"
            error = OverwriteError(message)
            error.add_note("Choose another output directory, or pass overwrite=True.")
            raise error

    def _find_stale_files(
        self, manifest: Mapping[str, str], names: Collection[str], obsolete: Collection[str]
    ) -> list[str]:
        return [
            name
            for name in (manifest if self.prune else obsolete)
            if name not in names and compute_digest(self.path / name) == manifest.get(name)
        ]

    def _commit_files(
        self, names: list[str], stale: list[str], staging: Path, backup: Path
    ) -> None:
        """Move the old files to `backup` and the new ones from `staging`; roll back on an error.

        All old files move first, so that even a killed process cannot leave a mixture of two runs.
        """
        moves = [
            (self.path / name, backup / name)
            for name in [*stale, *names]
            if os.path.lexists(self.path / name)
        ]
        moves += [(staging / name, self.path / name) for name in names]
        with ExitStack() as rollback:
            for source, destination in moves:
                destination.parent.mkdir(parents=True, exist_ok=True)
                rollback.callback(_undo_move, source, destination)
                os.replace(source, destination)
            rollback.pop_all()
        for name in stale:
            with suppress(OSError):  # Only empty directories are removed.
                os.removedirs((self.path / name).parent)


def list_files(directory: Path) -> dict[str, Path]:
    """Return every file under `directory`, keyed by its relative path."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path for path in paths}


def compute_digest(path: Path) -> str:
    """Return the SHA-256 digest of a regular file, or "" if `path` is anything else."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: Path, content: bytes) -> None:
    """Create or replace one file unconditionally, so that a reader never sees part of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _make_staging_directory(path.parent) as temporary:
        staged = Path(temporary, path.name)
        staged.write_bytes(content)
        os.replace(staged, path)


@contextmanager
def _make_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield a temporary directory in `parent`, with the permissions of any other directory there.

    On Windows, a file from a `tempfile` directory stays private to its owner after it is moved.
    """
    directory = parent / f".smallval-{uuid.uuid4().hex[:12]}"
    directory.mkdir()
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _check_writable(directory: Path) -> None:
    """Raise OSError unless `directory` accepts a new file, or can be created."""
    existing = next(filter(os.path.lexists, (directory, *directory.absolute().parents)))
    if not existing.is_dir():
        raise NotADirectoryError(f"cannot write to {directory}: {existing} is not a directory")
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise type(error)(f"cannot write to {directory}: {error.strerror}") from None


def _stage_file(path: Path, content: FileContent) -> str:
    """Write `content` to `path`, and return its digest."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return compute_digest(path)


def _undo_move(source: Path, destination: Path) -> None:
    if not os.path.lexists(source):
        os.replace(destination, source)


def _format_manifest(digests: Mapping[str, str]) -> str:
    return json.dumps({"sha256": digests}, indent=1, sort_keys=True) + "\n"
