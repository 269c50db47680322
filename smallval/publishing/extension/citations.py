"""The citation style: "Varma and Simon (2006)", and "(Varma and Simon, 2006; Cawley ...)"."""

from dataclasses import dataclass, field

import pybtex.plugin
from sphinx.application import Sphinx
from sphinxcontrib.bibtex.plugin import register_plugin
from sphinxcontrib.bibtex.style.referencing import BracketStyle
from sphinxcontrib.bibtex.style.referencing.author_year import AuthorYearReferenceStyle

# The pybtex plugins that format a citation or an entry, by group.
_PYBTEX_PLUGINS = {
    "pybtex.backends": "plaintext",
    "pybtex.style.formatting": "plain",
    "pybtex.style.labels": "alpha",
    "pybtex.style.names": "plain",
    "pybtex.style.sorting": "author_year_title",
}


def _make_parentheses() -> BracketStyle:
    return BracketStyle(left="(", right=")", sep="; ")


@dataclass
class _RoundReferenceStyle(AuthorYearReferenceStyle):
    bracket_parenthetical: BracketStyle = field(default_factory=_make_parentheses)
    bracket_textual: BracketStyle = field(default_factory=_make_parentheses)


def setup(app: Sphinx) -> dict[str, bool]:
    group = "sphinxcontrib.bibtex.style.referencing"
    register_plugin(group, "author_year_round", _RoundReferenceStyle)
    # pybtex would otherwise read every installed package's entry points for each citation.
    for group, name in _PYBTEX_PLUGINS.items():
        plugin = pybtex.plugin.find_plugin(group, name)
        pybtex.plugin.register_plugin(group, name, plugin, force=True)
    return {"parallel_read_safe": True}
