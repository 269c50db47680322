import openpyxl
import pytest

from smallval.grading.roster import (
    Student,
    load_roster,
    merge_rosters,
    read_roster,
    serialize_roster,
)

EXPECTED = [("00417", "Zoë Roe"), ("12345", "Sam Doe")]


def read_text(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "roster.csv"
    path.write_bytes(text.encode(encoding))
    return read_roster(path, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "id,first_name,last_name\n00417,Zoë,Roe\n12345,Sam,Doe\n",
        "Matrikelnummer;Vorname;Nachname\r\n00417;Zoë;Roe\r\n;;\r\n12345;Sam;Doe\r\n\r\n",
        "Class list\n\nNAME\tStudent No.\nZoë Roe\t 00417 \n\nSam Doe\t12345\n",
        "First name,Surname,ID number,Email address\nZoë,Roe,00417,z@x.edu\nSam,Doe,12345,s@x.edu",
        "OrgDefinedId,Last Name,First Name\n#00417,Roe,Zoë\n#12345,Doe,Sam\n",
        "Student,ID,SIS User ID\n    Points Possible,,\nZoë Roe,1,00417\nSam Doe,2,12345\n"
        '"Student, Test",9,\n',
        "Student,SIS User ID,Essay\n,,Manual Posting\nZoë Roe,00417,9\nSam Doe,12345,8\n",
        "ID,Name,Surname\n00417,Zoë,Roe\n12345,Sam,Doe\n",
        "ID,Full name,Surname\n00417,Zoë Roe,Roe\n12345,Sam Doe,Doe\n",
        "Matrikelnummer;Name;Vorname\n00417;Roe;Zoë\n12345;Doe;Sam\n",
        "Email:,lecturer@x.edu\nSID,Name\n00417,Zoë Roe\n12345,Sam Doe\n",
        "student_id,name\n00417,Zoë Roe\n12345.0,Sam Doe\n",
    ],
)
def test_exports_give_the_same_students(text, encoding, tmp_path):
    students = read_text(tmp_path, text, encoding)
    assert [(student.id, student.name) for student in students] == EXPECTED


def test_workbook_keeps_text_ids_and_writes_numeric_ids_as_integers(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Term 1"], [], ["Student ID", "Name"], ["00417", "Zoë Roe"], [12345, "Sam Doe"]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "roster.xlsx")
    students = read_roster(tmp_path / "roster.xlsx")
    assert [(student.id, student.name) for student in students] == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Student ID\n007\n", ["007"]),
        ("Student ID\nann\nsam\n", ["ann", "sam"]),
        ("007\n008\n", ["007", "008"]),
        ("id\nNA\nnull\n", ["NA", "null"]),
        ("a.o'neil+ml@x.edu\n", ["a.o'neil+ml@x.edu"]),
        ("Name,ID number,E-mail\nZoë,,z@x.edu\nSam,,s@x.edu\n", ["z@x.edu", "s@x.edu"]),
    ],
)
def test_ids_are_found(text, expected, tmp_path):
    assert [student.id for student in read_text(tmp_path, text)] == expected


def test_id_column_overrides_detection(tmp_path):
    (student,) = read_text(tmp_path, "ID,Exam code\n1,K9\n", id_column="exam code")
    assert (student.id, student.aliases) == ("K9", ["1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,name\nab1,A\n\nAB1,B\n", "rows 2 and 4 have the same student ID"),
        ("id,name\n007,A\n7,B\n", "rows 2 and 3 have the same student ID"),
        ("id,name\n1,A\n,B\n", "row 3 has no student ID"),
        ("id,name\n2.02E+11,A\n", "rounded the student ID"),
        ("name,group\nA,1\n", "no column of student IDs"),
        ("id,name\n", "no student IDs"),
        ("", "no student IDs"),
    ],
)
def test_invalid_roster_is_rejected(text, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    "student_id", ["..", "../a", "CS/21", r"a\b", "a b", "a*", "a.", "con", "-a", "=1", "a" * 65]
)
def test_id_must_be_a_portable_directory_name(student_id, tmp_path):
    with pytest.raises(ValueError, match="row 2: the student ID .* cannot name a directory"):
        read_text(tmp_path, f"id,name\n{student_id},A\n")


def test_merge_keeps_earlier_students_and_the_spelling_of_their_ids(tmp_path):
    path = tmp_path / "roster.json"
    path.write_text(serialize_roster([Student("007"), Student("ab1", "Zoë")]), encoding="utf-8")
    merged = merge_rosters(load_roster(path), [Student("7", "Sam"), Student("late")])
    assert merged == [Student("007", "Sam"), Student("ab1", "Zoë"), Student("late")]


def test_merge_keeps_the_fields_that_a_later_roster_lacks():
    student = Student("007", "Zoë", "Roe", "z@x.edu", aliases=["007", "5001"])
    assert merge_rosters([student], [Student("007", aliases=["007"])]) == [student]


def test_merge_rejects_a_second_id_for_one_student():
    with pytest.raises(ValueError, match="has the ID '007', but 'z@x.edu' in an earlier roster"):
        merge_rosters([Student("z@x.edu", email="z@x.edu")], [Student("007", email="Z@x.edu")])
