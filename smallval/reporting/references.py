"""Author-year citations of book/references.bib, and the reference list of a text."""

import re
from functools import cache
from pathlib import Path

from pybtex.database import Entry, Person, parse_file
from pybtex.richtext import Text

from smallval._paths import BOOK_ROOT

MAX_LISTED_AUTHORS = 6


def cite_sources(*keys: str) -> str:
    """Return the parenthetical citation of the BibTeX entries `keys`.

    Examples
    --------
    >>> cite_sources("wilson1927", "brown2001")
    '(Wilson, 1927; Brown et al., 2001)'
    """
    entries = _read_book_bibliography()
    return f"({'; '.join(_format_citation(entries[key]) for key in keys)})"


def list_references(text: str) -> list[str]:
    """Return the reference of each source that `text` cites by `cite_sources`, sorted by author.

    Examples
    --------
    >>> list_references(f"A forest {cite_sources('cawley2010')}.")[0][:42]
    'Cawley GC, Talbot NLC (2010). On over-fitt'
    """
    citations = {
        citation for group in re.findall(r"\(([^()]+)\)", text) for citation in group.split("; ")
    }
    years = {citation.rpartition(", ")[2] for citation in citations}
    return sorted(
        _format_reference(entry)
        for entry in _read_book_bibliography().values()
        if _get_year(entry) in years and _format_citation(entry) in citations
    )


def read_bibliography(root: Path) -> dict[str, Entry]:
    """Return the BibTeX entries of the book in `root`, by key."""
    return dict(parse_file(root / "book" / "references.bib", encoding="utf-8").entries)


def format_authors(entry: Entry) -> str:
    """Return the authors' surnames as a citation shows them, such as "Larracy et al."."""
    names = [_format_surname(person) for person in _get_authors(entry)[:3]]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)


def decode_latex(latex: str) -> str:
    """Return a BibTeX field as plain text."""
    return str(Text.from_latex(latex))


@cache
def _read_book_bibliography() -> dict[str, Entry]:
    return read_bibliography(BOOK_ROOT)


def _get_authors(entry: Entry) -> list[Person]:
    return entry.persons.get("author") or entry.persons.get("editor", [])


def _get_year(entry: Entry) -> str:
    return entry.fields.get("year", "n.d.")


def _format_surname(person: Person) -> str:
    return decode_latex(" ".join(person.prelast_names + person.last_names))


def _format_author(person: Person) -> str:
    given_names = decode_latex(" ".join(person.first_names + person.middle_names))
    initials = "".join(re.findall(r"\b\w", given_names))
    return f"{_format_surname(person)} {initials}".strip()


def _format_citation(entry: Entry) -> str:
    return f"{format_authors(entry)}, {_get_year(entry)}"


def _format_reference(entry: Entry) -> str:
    fields = {name.lower(): value for name, value in entry.fields.items()}
    authors = [_format_author(person) for person in _get_authors(entry)]
    if len(authors) > MAX_LISTED_AUTHORS or "others" in authors:
        authors = [name for name in authors[:MAX_LISTED_AUTHORS] if name != "others"] + ["et al."]
    venue = fields.get("journal") or fields.get("booktitle") or fields.get("publisher", "")
    locator = ":".join(fields[name] for name in ("volume", "pages") if name in fields)
    parts = [
        f"{', '.join(authors)} ({_get_year(entry)})",
        decode_latex(fields["title"]).rstrip("."),
        decode_latex(f"{venue} {locator}".strip()),
        f"doi:{fields['doi']}" if "doi" in fields else "",
    ]
    return ". ".join(filter(None, parts)).replace("?. ", "? ") + "." * ("doi" not in fields)
