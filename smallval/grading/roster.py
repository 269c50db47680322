"""The list of students: read from a lecturer's file, and stored with the course."""

import json
import ntpath
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from smallval.teaching.assignment import normalize_student_id

# Headers, as `make_name_key` spells them. The first of ID_HEADERS that has values gives the IDs.
EMAIL_HEADERS = ("email", "emailaddress", "studentemail", "mail", "emailadresse")
ID_HEADERS = (
    *("studentid", "studentidnumber", "studentnumber", "studentno", "idnumber"),
    *("sisuserid", "sisid", "orgdefinedid", "sid", "candidatenumber", "registrationnumber"),
    *("matriculationnumber", "matricno", "matrikelnummer", "matrikelnr", "rollnumber", "rollno"),
    *("id", "userid", "username", "netid", "sisloginid", "loginid", "login"),
    *EMAIL_HEADERS,
)
FIRST_NAME_HEADERS = ("firstname", "firstnames", "givenname", "forename", "first", "vorname")
LAST_NAME_HEADERS = ("lastname", "surname", "familyname", "last", "nachname")
FULL_NAME_HEADERS = ("fullname", "studentname", "name", "student")
# The first value of each row of a Canvas gradebook that is not a student.
CANVAS_PLACEHOLDERS = ("Manual Posting", "Points Possible", "Student, Test", "Test Student")
MAX_ID_LENGTH = 64


@dataclass(frozen=True)
class Student:
    """One row of a roster. `aliases` are the student's other IDs, which an LMS's files may use."""

    id: str
    first_name: str = ""
    last_name: str = ""  # The whole name, if the roster does not divide it.
    email: str = ""
    aliases: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()


def read_roster(path: Path, id_column: str | None = None) -> list[Student]:
    """Return the students of a spreadsheet or delimited text file.

    `id_column` is the header of the IDs; by default it is one of `ID_HEADERS`. Raise ValueError,
    naming the row, if an ID is missing, repeated or not a portable directory name.
    """
    rows = _read_rows(path)
    id_headers = [make_name_key(id_column)] if id_column else ID_HEADERS
    records = _read_records(rows, id_headers, path.name)
    id_header = next(
        (header for header in id_headers if any(row.get(header) for row in records.values())), None
    )
    if id_header is None:
        raise ValueError(f"{path.name} has no student IDs below its header")

    students = []
    row_numbers: dict[str, int] = {}
    for row_number, record in records.items():
        # Some systems put # before an ID, and a column of floats gives it a decimal point.
        student_id = re.sub(r"^#|(?<=\d)\.0$", "", record.get(id_header, ""))
        _check_student_id(student_id, f"{path.name}, row {row_number}")
        first_row_number = row_numbers.setdefault(normalize_student_id(student_id), row_number)
        if first_row_number != row_number:
            raise ValueError(
                f"{path.name}: rows {first_row_number} and {row_number} have the same student ID, "
                f"{student_id!r} (letter case and leading zeros are ignored)"
            )
        first_name, last_name = _get_names(record)
        students.append(
            Student(
                student_id,
                first_name=first_name,
                last_name=last_name,
                email=_get_value(record, EMAIL_HEADERS),
                aliases=[record[header] for header in ID_HEADERS if record.get(header)],
            )
        )
    return students


def merge_rosters(old: Iterable[Student], new: Iterable[Student]) -> list[Student]:
    """Return `old` with the students of `new` added or updated.

    An old ID keeps its spelling and its aliases, and its name and e-mail address if `new` has none.
    """
    students = {normalize_student_id(student.id): student for student in old}
    ids_by_email = {
        each.email.casefold(): each.id for each in students.values() if "@" in each.email
    }
    for student in new:
        key = normalize_student_id(student.id)
        old_id = ids_by_email.get(student.email.casefold())
        if old_id and key not in students:
            raise ValueError(
                f"{student.email} has the ID {student.id!r}, but {old_id!r} in an earlier roster: "
                "give the earlier --id-column, or delete nbgrader/roster.json to replace the IDs"
            )
        previous = students.get(key, student)
        students[key] = replace(
            student if student.name else previous,
            id=previous.id,
            email=student.email or previous.email,
            aliases=list(dict.fromkeys([*previous.aliases, *student.aliases])),
        )
    return list(students.values())


def serialize_roster(students: Iterable[Student]) -> str:
    return (
        json.dumps([asdict(student) for student in students], indent=1, ensure_ascii=False) + "\n"
    )


def load_roster(path: Path) -> list[Student]:
    """Return the students that `serialize_roster` stored at `path`, or none if it is absent."""
    return [Student(**fields) for fields in json.loads(path.read_bytes())] if path.exists() else []


def make_name_key(text: str) -> str:
    """Return the letters and digits of `text`, in lower case and without accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def split_name(name: str) -> list[str]:
    """Return the words of `name`, sorted, as `make_name_key` spells them."""
    return sorted(filter(None, map(make_name_key, re.split(r"[\s,_]", name))))


def _read_rows(path: Path) -> dict[int, list[str]]:
    """Return the cells of each non-blank row as text, by row number."""
    # Imported here, because the reader loads Arrow and only --roster needs it.
    from smallval.study.reader.formats import read_sheet

    grid = read_sheet(path)[0].grid
    if grid.separator == " ":  # In a roster, spaces are within names and headers.
        grids = [read_sheet(path, separator=separator)[0].grid for separator in "\t;,"]
        grid = max(grids, key=lambda each: each.row_lengths.sum())
    return {int(number): grid.get_row(index) for index, number in enumerate(grid.row_numbers)}


def _read_records(
    rows: dict[int, list[str]], id_headers: Sequence[str], file_name: str
) -> dict[int, dict[str, str]]:
    """Return the students' rows, keyed by row number and then by header."""
    keys = {number: [make_name_key(cell) for cell in row] for number, row in rows.items()}
    candidates = [number for number in rows if set(keys[number]) & set(id_headers)]
    if candidates:
        # A title above the header may have one such cell too, as in "Email: ...".
        known_headers = {*ID_HEADERS, *FIRST_NAME_HEADERS, *LAST_NAME_HEADERS, *FULL_NAME_HEADERS}
        header_number = max(candidates, key=lambda number: len(known_headers & set(keys[number])))
        return {
            number: dict(zip(keys[header_number], row, strict=False))
            for number, row in rows.items()
            if number > header_number and next(filter(None, row)) not in CANVAS_PLACEHOLDERS
        }
    first_row = next(iter(rows.values()), [])
    if all(len(row) == 1 and re.fullmatch(r"\S*[\d@]\S*", row[0]) for row in rows.values()):
        return {number: {id_headers[0]: row[0]} for number, row in rows.items()}  # A list of IDs.
    raise ValueError(
        f"{file_name} has no column of student IDs: name one 'Student ID', or give its header "
        f"with --id-column; the first row is {first_row[:8]}"
    )


def _get_names(record: dict[str, str]) -> tuple[str, str]:
    """Return the first and last name. A column "Name" may hold either of them, or both."""
    first_name = _get_value(record, FIRST_NAME_HEADERS)
    last_name = _get_value(record, LAST_NAME_HEADERS)
    name = _get_value(record, FULL_NAME_HEADERS)
    if first_name:
        return first_name, last_name or name
    if set(split_name(last_name)) <= set(split_name(name)):
        return "", name
    return name, last_name


def _get_value(record: dict[str, str], headers: Sequence[str]) -> str:
    return next((record[header] for header in headers if record.get(header)), "")


def _check_student_id(student_id: str, location: str) -> None:
    if not student_id:
        raise ValueError(f"{location} has no student ID: add one, or choose another --id-column")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", student_id, re.IGNORECASE):
        raise ValueError(
            f"{location}: a spreadsheet has rounded the student ID to {student_id!r}: "
            "export the roster again"
        )
    is_portable = re.fullmatch(r"\w[\w.@+'-]*", student_id) and not ntpath.isreserved(student_id)
    if not is_portable or len(student_id) > MAX_ID_LENGTH:
        raise ValueError(
            f"{location}: the student ID {student_id[:MAX_ID_LENGTH]!r} cannot name a directory; "
            f"an ID has up to {MAX_ID_LENGTH} letters, digits and inner . @ + ' - _, and is not a "
            "name that Windows reserves"
        )
