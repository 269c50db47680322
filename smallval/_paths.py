"""The directory of the book's sources: the checkout, or the copy that a wheel carries."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parent
IS_INSTALLED = (_PACKAGE_DIRECTORY / "_book").is_dir()
BOOK_ROOT = _PACKAGE_DIRECTORY / "_book" if IS_INSTALLED else _PACKAGE_DIRECTORY.parent
