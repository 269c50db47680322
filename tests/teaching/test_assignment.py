import sys

import pytest

from smallval.teaching.assignment import StudentIDError, compute_student_seed, run_hidden_test


@pytest.fixture
def autograding(tmp_path, monkeypatch):
    """The working directory and environment in which nbgrader grades the student 007."""
    directory = tmp_path / "autograded/007/01_noise"
    directory.mkdir(parents=True)
    monkeypatch.chdir(directory)
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")


def test_seed_differs_between_students_and_assignments():
    seeds = {compute_student_seed(number, name) for number in range(60) for name in "ab"}
    assert len(seeds - {0}) == 120


def test_seed_is_stable_between_releases():
    # The low 31 bits of `printf 01_noise/7 | sha256sum`.
    assert compute_student_seed("007", "01_noise") == 0xAAA78DA4 % 2**31


def test_student_must_type_an_id():
    with pytest.raises(StudentIDError, match="Type your ID"):
        compute_student_seed(" ", "01_noise")


def test_autograding_takes_the_id_from_nbgrader(autograding):
    assert compute_student_seed("", "01_noise") == compute_student_seed(7, "01_noise")
    with pytest.raises(StudentIDError, match="the submitter is '007'"):
        compute_student_seed("008", "01_noise")


def test_hidden_test_writes_nothing_to_stderr(capsys):
    run_hidden_test(lambda answer, seed: print(answer, file=sys.stderr), 1, "007", "01_noise")
    assert capsys.readouterr().err == ""
