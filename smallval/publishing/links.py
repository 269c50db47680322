"""Links in a chapter's Markdown to other pages, glossary terms and bibliography entries.

Chapters use plain Markdown links, which JupyterLab and GitHub render. The book converts those to
terms and sources into MyST roles.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pybtex.database import Entry

from smallval.reporting.references import decode_latex, format_authors

_LABEL = r"\[(?P<label>[^\[\]]+)\]"
TERM_LINK = re.compile(_LABEL + r"\(\.\./book/glossary\.md#(?P<anchor>term-[\w.-]+)\)")
CITATION_LINK = re.compile(_LABEL + r"\(\.\./book/references\.bib#(?P<key>[^)\s]+)\)")
PAGE_LINK = re.compile(_LABEL + r"\((?P<page>[\w./-]+)\.(?P<suffix>ipynb|md)(?P<anchor>#[\w-]+)?\)")
_TERM_ROLE = re.compile(r"\{term\}`(?P<label>[^`<]+?)(?:\s*<(?P<term>[^`>]+)>)?`")
_CITATION_ROLE = re.compile(r"\{cite:(?P<style>[tp])\}`(?P<keys>[^`]+)`")


def make_term_anchor(term: str) -> str:
    """Return the anchor by which chapters link to the glossary entry `term`."""
    return "term-" + re.sub(r"[^a-z0-9]+", "-", term.lower()).strip("-")


def read_glossary_terms(root: Path) -> dict[str, str]:
    """Return the terms of the book in `root`, by anchor."""
    text = (root / "book" / "glossary.md").read_text(encoding="utf-8")
    directives = re.findall(r"(?ms)^```\{glossary\}$(.*?)^```$", text)
    terms = re.findall(r"(?m)^[^\s:].*", "".join(directives))
    return {make_term_anchor(term): term for term in terms}


def convert_links_to_roles(text: str, terms: dict[str, str]) -> str:
    """Replace the glossary and citation links in `text` with roles that Sphinx resolves."""

    def convert_term(link: re.Match[str]) -> str:
        term = terms.get(link["anchor"], link["anchor"])  # Sphinx warns about an unknown term.
        label = " ".join(link["label"].split())
        return f"{{term}}`{label} <{term}>`"

    def convert_citation(link: re.Match[str]) -> str:
        role = "cite:t" if link["label"].endswith(")") else "cite:alp"
        return f"{{{role}}}`{link['key']}`"

    return CITATION_LINK.sub(convert_citation, TERM_LINK.sub(convert_term, text))


def convert_roles_to_links(text: str, entries: Mapping[str, Entry]) -> str:
    """Replace the glossary and citation roles in `text` with plain Markdown links."""

    def convert_term(role: re.Match[str]) -> str:
        anchor = make_term_anchor(role["term"] or role["label"])
        return f"[{role['label']}](../book/glossary.md#{anchor})"

    def convert_citation(role: re.Match[str]) -> str:
        template = "{} ({})" if role["style"] == "t" else "{}, {}"
        citations = []
        for key in role["keys"].replace(",", " ").split():
            year = entries[key].fields.get("year", "n.d.")
            label = template.format(format_authors(entries[key]), year)
            citations.append(f"[{label}](../book/references.bib#{key})")
        return "; ".join(citations) if role["style"] == "t" else f"({'; '.join(citations)})"

    return _CITATION_ROLE.sub(convert_citation, _TERM_ROLE.sub(convert_term, text))


def format_references(entries: Iterable[Entry]) -> str:
    """Return a Markdown list of `entries`, sorted by author."""
    return "\n".join(sorted(f"- {format_reference(entry)}" for entry in entries))


def format_reference(entry: Entry) -> str:
    """Return `entry` as one line of Markdown."""
    fields = entry.fields
    venue = fields.get("journal") or fields.get("booktitle") or fields.get("publisher")
    parts = [
        f"{format_authors(entry)} ({fields.get('year', 'n.d.')}).",
        f"{decode_latex(fields['title']).rstrip('.')}.",
        f"*{decode_latex(venue)}*." if venue else "",
        f"<https://doi.org/{fields['doi']}>" if "doi" in fields else "",
    ]
    return " ".join(filter(None, parts))
