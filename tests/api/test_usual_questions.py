"""The default plausible values give the statistics of the abilities that made the scores."""

import pytest
from usual_questions import CASES, OMITTED, default_errors


@pytest.mark.parametrize("make", CASES)
def test_the_default_answers_the_usual_question(make):
    case, errors = default_errors(make, seed=0, omitted=OMITTED)
    for name, (_, tolerance) in case.questions.items():
        assert abs(errors[name]) < tolerance, name


@pytest.mark.parametrize("make", CASES[:-1])
def test_without_a_background_the_same_question_is_answered_wrongly(make):
    case, errors = default_errors(make, seed=0, omitted=OMITTED, background="")
    for name, (_, tolerance) in case.questions.items():
        assert abs(errors[name]) > tolerance, name
