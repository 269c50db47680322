"""The 20 benchmark data sets of Zheng and Jin's Table 2, downloaded or read from a directory.

Downloads are cached in scikit-learn's data directory (`SCIKIT_LEARN_DATA`, by default
`~/scikit_learn_data`). They are tested against a local mock server, not the live services.
"""

import tomllib
import warnings
from dataclasses import dataclass
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.datasets import fetch_file, fetch_openml, get_data_home

from smallval._validation import FloatArray, IntArray, check_finite, encode_binary_labels

UCI_FONTS_URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/00417/fonts.zip"
# dtype=None parses nominal columns of numbers as numbers, and not as categories.
ARFF_OPTIONS = {"dtype": None, "quotechar": "'"}
READERS = {".parquet": pd.read_parquet, ".csv": pd.read_csv}


@dataclass(frozen=True)
class Benchmark:
    """One row of Table 2, and how to derive it from its source.

    The paper identifies its two classes only by their sizes, so each is taken to be the first
    class of that size in the source. `classes` describes them.
    """

    name: str
    paper_name: str
    n_features: int
    class_sizes: tuple[int, int]
    classes: tuple[str, str]
    creators: str
    openml_id: int | None = None  # Only Calibri comes from UCI.
    dropped_columns: tuple[str, ...] = ()
    max_rows: int | None = None
    max_columns: int | None = None
    reversed_codes: bool = False  # The source's class codes sort in the reverse order of `classes`.
    assumed: bool = False  # Table 2 cannot confirm the choice of classes or columns.
    note: str = ""

    @property
    def n_samples(self) -> int:
        return sum(self.class_sizes)

    @property
    def source(self) -> str:
        return f"OpenML {self.openml_id}" if self.openml_id else "UCI Character Font Images"


def _load_catalogue() -> dict[str, Benchmark]:
    text = files(__package__).joinpath("catalogue.toml").read_text(encoding="utf-8")
    entries = {}
    for name, fields in tomllib.loads(text).items():
        fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
        entries[name] = Benchmark(name, **fields)
    return entries


CATALOGUE = _load_catalogue()


def format_dataset_name(name: str) -> str:
    """Return `name`, followed by the paper's name where it differs: "pc1 (Software)"."""
    paper_name = CATALOGUE[name].paper_name if name in CATALOGUE else name
    return name if paper_name.lower() == name.lower() else f"{name} ({paper_name})"


def list_datasets(data: str | Path | None = None) -> list[str]:
    """Return the catalogue's names, or those of the files in the directory `data` and below."""
    return list(CATALOGUE if data is None else _find_files(Path(data)))


def load_dataset(name: str, data: str | Path | None = None) -> tuple[FloatArray, IntArray]:
    """Download a benchmark data set, or read it from a directory.

    Parameters
    ----------
    name : str
        One of `list_datasets(data)`.
    data : str or Path, default=None
        A directory that holds NAME.parquet or NAME.csv, with numeric features and a two-class
        column `label`. By default the data set is downloaded once, and must have Table 2's shape.

    Returns
    -------
    X : ndarray of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)
        0 for Table 2's first class or a file's lower label, and 1 for the other class.
    """
    available = list_datasets(data)
    if name not in available:
        raise ValueError(
            f"{data or 'the catalogue'} has no data set {name!r}, only {', '.join(available)}"
        )
    path = None if data is None else _find_files(Path(data))[name]
    try:
        if path:
            return _read_file(path)
        memory = Memory(Path(get_data_home(), "smallval"), verbose=0)
        return memory.cache(_download_dataset)(CATALOGUE[name])
    except (ValueError, OSError, HTTPException) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        if path:
            advice = "To read one file as `assess` does, pass its path as chapter 9's `data`"
            raise ValueError(f"could not read {path}: {cause}. {advice}") from error
        advice = "Completed downloads are cached. Retry, or pass a directory of data sets as --data"
        raise ValueError(f"could not download {name}: {cause}. {advice}") from error


def count_classes(name: str, data: str | Path | None = None) -> int:
    """Return the number of distinct labels of a data set, or 0 if its file has no `label`."""
    if data is None:
        return 2
    path = _find_files(Path(data))[name]
    table = READERS[path.suffix.lower()](path)
    return table["label"].nunique() if "label" in table else 0


def _find_files(directory: Path) -> dict[str, Path]:
    if not directory.is_dir():
        raise ValueError(f"{directory} is not a directory")
    paths: dict[str, Path] = {}
    for path in sorted(directory.rglob("*"), key=lambda path: (len(path.parts), path)):
        is_hidden = any(part.startswith(".") for part in path.relative_to(directory).parts)
        if path.suffix.lower() in READERS and path.name != "manifest.csv" and not is_hidden:
            if path.stem in paths:
                raise ValueError(f"two data sets have the same name: {paths[path.stem]} and {path}")
            paths[path.stem] = path
    if not paths:
        raise ValueError(f"{directory} contains no .parquet or .csv file")
    return paths


def _read_file(path: Path) -> tuple[FloatArray, IntArray]:
    table = READERS[path.suffix.lower()](path)
    if "label" not in table or table.shape[1] < 2:
        raise ValueError("expected a column named 'label' and at least one feature column")
    if "Unnamed: 0" in table:  # In a table sorted by class, row numbers would leak the label.
        raise ValueError("the first column has no name; if it holds row numbers, remove it")
    _, y = encode_binary_labels(table.pop("label"), len(table))
    return _to_float_array(table), y


def _download_dataset(entry: Benchmark) -> tuple[FloatArray, IntArray]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(Retry|redownloading)")
        if entry.openml_id:
            table, labels = fetch_openml(
                data_id=entry.openml_id,
                as_frame=True,
                return_X_y=True,
                read_csv_kwargs=ARFF_OPTIONS,
            )
        else:
            table = _download_calibri()
            labels = table.pop("italic")
    # OpenML itself omits some identifier columns.
    table = table.drop(columns=list(entry.dropped_columns), errors="ignore")
    table = table.iloc[: entry.max_rows, : entry.max_columns]
    labels = labels.iloc[: entry.max_rows]

    sizes = labels.value_counts().sort_index(ascending=not entry.reversed_codes)
    first, second = (list(sizes.index[sizes == size]) for size in entry.class_sizes)
    second = [label for label in second if label not in first[:1]]
    if not (first and second and table.shape[1] == entry.n_features):
        raise ValueError(
            f"{entry.source} has {table.shape[1]} features and class sizes {sizes.tolist()}, "
            f"but Table 2 has {entry.n_features} and {list(entry.class_sizes)}"
        )
    keep = labels.isin([first[0], second[0]])
    return _to_float_array(table[keep]), (labels[keep] == second[0]).to_numpy(np.intp)


def _download_calibri() -> pd.DataFrame:
    path = fetch_file(UCI_FONTS_URL)
    try:
        with ZipFile(path) as archive, archive.open("CALIBRI.csv") as member:
            return pd.read_csv(member)
    except (BadZipFile, KeyError) as error:
        path.unlink()  # Otherwise fetch_file would return the invalid file on every later run.
        raise ValueError(f"{UCI_FONTS_URL} is not an archive that contains CALIBRI.csv") from error


def _to_float_array(table: pd.DataFrame) -> FloatArray:
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        if pd.to_numeric(column.dropna().astype(str), errors="coerce").isna().any():
            raise ValueError(f"column {name!r} is not numeric")
    if table.isna().any(axis=None):
        raise ValueError(f"column {table.isna().any().idxmax()!r} has missing values")
    return check_finite(table.to_numpy(np.float64))
