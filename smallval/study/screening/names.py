"""What a column's name suggests about its role. The values confirm or overrule it."""

from collections.abc import Collection
from enum import IntEnum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smallval._validation import BoolArray, IntArray
from smallval.study.reader.grid import match_cells


class NameKind(IntEnum):
    """The role that a column's name suggests."""

    OTHER = auto()
    SUBJECT = auto()  # "patient", "Subject_index", "MRN"
    IDENTIFIER = auto()  # "sample no", "barcode", "ward id"
    ROW_NUMBER = auto()  # "No", which may also be nitric oxide
    BATCH = auto()  # "batch", "study site", "scanner model"
    VISIT = auto()  # "visit", "replicate no"
    DATE = auto()  # "scan date"
    ATTRIBUTE = auto()  # "age", "diagnosis code": values that unrelated subjects share


_SUBJECT = (
    "subject|subj|usubj|patient|participant|person|individual|proband|volunteer|donor|animal"
    "|mouse|rat|user|case|pair|matched (set|pair)|sujet|sujeto|paciente|paziente|teilnehmer"
)
_ROW = "sample|specimen|record|recording|row|obs|observation|file|image|serial"
_BATCH = (
    "batch|site|cent(er|re)|hospital|clinic|institution|lab|laboratory|plate|chip|slide|lane"
    "|flow ?cell|run|scanner|instrument|machine|device|operator|lot|kit|gel|sequencer"
    "|platform|vendor|manufacturer|technician"
)
_BATCH_QUALIFIER = (
    "study|trial|clinical|medical|recruit(ment|ing)|collection|acquisition|imaging|scan|mri?|ct"
    "|assay|analysis|sequencing|seq|pcr|ms|processing|sample|source"
)
_SERIAL = "id|no|nr|num|number|code|key|name|index|idx|label|#"
_PATTERNS = {
    NameKind.DATE: r"(.* )?(date|datetime|timestamp|dob)( of .*)?",
    NameKind.BATCH: rf"(({_BATCH_QUALIFIER}) ?)?({_BATCH}) ?({_SERIAL}|model|type)?|.* batch( id)?",
    NameKind.VISIT: rf"(visit|session|replicate) ?({_SERIAL})?|trial ?({_SERIAL})",
    NameKind.SUBJECT: rf"({_SUBJECT}) ?({_SERIAL})?|(sub|pat|pt) ?({_SERIAL})|[prei]?id|mrn",
    NameKind.ATTRIBUTE: r"(.* )?(age|year|month|week|day|dose|icd\d*|dx|diag|diagnosis|zip"
    r"|post ?code)( .*)?",
    NameKind.IDENTIFIER: rf"({_ROW}) ?({_SERIAL})?|(study|s|sl|sr) ?({_SERIAL})|code|idx|u?uid"
    r"|barcode|accession|(first |last |full |first|last|sur)?name|(.* )?identifier|.* id|id \D.*",
    NameKind.ROW_NUMBER: r"no|nr|num|number|#|index|unnamed 0|column 1",
}
# Terms that mean a batch anywhere in a name. "site" does not, because of "tumour site".
_BATCH_TERM = (
    r"(.* )?(batch(es)?|(plate|scanner|chip|lane|flow ?cell|run)s?|sentrix"
    r"|(hospital|recruit(ment|ing)) site|site of recruitment)\d*( .*)?"
)


def classify_names(names: Collection[str]) -> IntArray:
    """Return the `NameKind` that each name suggests, in any letter case and with any separator.

    Examples
    --------
    >>> [NameKind(k).name for k in classify_names(["PatientID", "study_site", "tumour site"])]
    ['SUBJECT', 'BATCH', 'OTHER']
    """
    normalized = _normalize_names(names)
    matches = [match_cells(normalized, pattern) for pattern in _PATTERNS.values()]
    return np.select(matches, list(_PATTERNS), NameKind.OTHER)


def match_batch_terms(names: Collection[str]) -> BoolArray:
    """Return whether each name contains a term for a batch, as "extraction_plate" does."""
    return match_cells(_normalize_names(names), _BATCH_TERM)


def _normalize_names(names: Collection[str]) -> pa.Array:
    """Return the words of each name in lower case, separated by spaces."""
    words = pa.array(np.asarray(names, object), pa.string())
    words = pc.replace_substring_regex(words, "([a-z])([A-Z])", r"\1 \2")
    words = pc.replace_substring(words, "#", " # ")
    # RE2 takes milliseconds to compile a Unicode class.
    is_ascii = pc.all(pc.string_is_ascii(words), min_count=0).as_py()
    words = pc.replace_substring_regex(words, "[^#a-zA-Z0-9]+" if is_ascii else r"[^#\pL\pN]+", " ")
    return pc.utf8_lower(pc.ascii_trim_whitespace(words))
