"""Each exercise's check accepts its solution, and rejects wrong answers and other seeds' answers.

The wrong answers are expressions in tests/wrong_answers, which are evaluated after the solution.
"""

import contextlib
import copy
import io
import itertools
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from smallval.publishing import sources
from smallval.publishing.exercises import extract_dependencies, read_exercises
from smallval.teaching import check

WRONG_ANSWERS = Path(__file__).with_name("wrong_answers")
SEEDS = [0, *np.random.default_rng(0).integers(2**31, size=29).tolist()]  # The site's seed is 0.
MAX_COPY_PASS_RATE = 0.02
MAX_WRONG_PASS_COUNT = 1  # A wrong method can give the correct number by coincidence.

each_exercise = pytest.mark.parametrize(
    ("lesson", "index"),
    [
        pytest.param(lesson, index, id=f"{lesson.name}-{index + 1}")
        for lesson in sources.list_lessons()
        for index in range(lesson.path.read_text(encoding="utf-8").count('tags=["exercise"'))
    ],
)


class Attempt(NamedTuple):
    answer: object
    wrong_answers: dict[str, object]
    expected: object
    tolerance: float

    def is_accepted(self, answer):
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                check(answer, self.expected, self.tolerance)
        except AssertionError:
            return False
        return True


def run_exercise(lesson, index, seeds):
    """Yield an `Attempt` for each seed. Like a hidden test, the check sees no solution variable."""
    notebook = lesson.read_source()
    exercise = read_exercises(notebook)[index]
    code = "\n".join([exercise.setup, exercise.solution, exercise.check])
    dependencies = extract_dependencies(notebook, code)
    expressions = tomllib.loads((WRONG_ANSWERS / f"{lesson.name}.toml").read_text(encoding="utf-8"))
    assert expressions[exercise.answer_name]
    for seed in seeds:
        inputs = {"seed": seed}
        exec(dependencies, inputs)
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(exercise.setup, inputs)
        assert output.getvalue(), "the set-up must print its inputs"

        namespace = dict(inputs)
        exec(exercise.solution, namespace)
        answer = copy.deepcopy(namespace[exercise.answer_name])
        wrong_answers = {text: eval(text, namespace) for text in expressions[exercise.answer_name]}
        expected, tolerance = get_check_arguments(exercise, inputs, answer)
        yield Attempt(answer, wrong_answers, expected, tolerance)


def get_check_arguments(exercise, inputs, answer):
    """Return the expected value and the tolerance that the check cell passes to `check`."""
    calls = []

    def record_call(actual, expected, tolerance=0, hint=""):
        assert actual is answer, "the first argument of check must be the answer itself"
        calls.append((expected, tolerance))

    exec(exercise.check, inputs | {exercise.answer_name: answer, "check": record_call})
    (call,) = calls
    return call


@each_exercise
def test_check_accepts_only_the_solution(lesson, index):
    (attempt,) = run_exercise(lesson, index, SEEDS[1:2])
    assert attempt.is_accepted(attempt.answer)
    assert not attempt.is_accepted(...)
    assert [
        text for text, answer in attempt.wrong_answers.items() if attempt.is_accepted(answer)
    ] == []


@pytest.mark.exhaustive
@each_exercise
def test_check_is_sound_over_many_seeds(lesson, index):
    attempts = dict(zip(SEEDS, run_exercise(lesson, index, SEEDS), strict=True))
    assert [
        seed for seed, attempt in attempts.items() if not attempt.is_accepted(attempt.answer)
    ] == []

    for text in attempts[0].wrong_answers:
        pass_count = sum(each.is_accepted(each.wrong_answers[text]) for each in attempts.values())
        assert pass_count <= MAX_WRONG_PASS_COUNT, text

    pairs = itertools.permutations(attempts.values(), 2)
    copy_pass_rate = np.mean([student.is_accepted(friend.answer) for student, friend in pairs])
    print(f"copy pass rate: {copy_pass_rate:.4f}")
    assert copy_pass_rate <= MAX_COPY_PASS_RATE
