"""A claim's sentence gives the numbers on which its verdict turns."""

import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itemgaps.report.claim import Claim, all_of
from itemgaps.report.judge import ATTEMPTED, below, beyond, over, under, within
from itemgaps.report.outcome import CONDITION
from itemgaps.report.verdict import Verdict

HOLDS, FAILS, UNDECIDED = Verdict
VALUES = st.lists(st.floats(-0.2, 0.2), min_size=1, max_size=6)


def shifts(values, mcse=0.005, replications=1000):
    names = {"measure": "shift", "parameter": "slope", "method": "DL"}
    conditions = [f"rate {number}" for number in range(len(values))]
    columns = {"value": values, "mcse": mcse, "replications": replications, CONDITION: conditions}
    return pd.DataFrame(names | columns)


def test_a_value_inside_its_margin_is_not_quoted_as_beyond_it():
    assert str(within(shifts([-0.052, -0.103]), 0.068)) == (
        "Of 2 values, 1 is inside the margin and 1 is beyond the margin. Beyond it: the shift for "
        "slope (DL; rate 1) is −0.103 (95% interval −0.113 to −0.093), beyond a margin of ±0.068."
    )


def test_a_statement_that_holds_names_its_closest_call():
    assert "closest call: the shift for slope (DL; rate 1) is −0.050" in str(
        within(shifts([0.01, -0.05, 0.02]), 0.068)
    )
    assert "closest call: the shift for slope (DL; rate 3) is 0.100" in str(
        beyond(shifts([0.2, -0.3, 0.4, 0.1]), 0.068)
    )


@given(VALUES, VALUES, st.sampled_from([within, beyond, below, under, over]))
def test_the_printed_intervals_give_the_verdict(first, second, test):
    """A reader who sets each interval against its margin reaches the same verdict on that value."""
    grounds = all_of([test(shifts(first), 0.068), ~test(shifts(second), 0.1)])
    form = r"interval (\S+) to (\S+)\), (\w+) a margin of (±?)(\S+\d)"
    quoted = re.findall(form, str(grounds).replace("−", "-"))
    assert quoted
    for lower, upper, side, both, margin in quoted:
        limits = [float(margin), -float(margin)] if both else [float(margin)]
        straddles = any(float(lower) <= limit <= float(upper) for limit in limits)
        assert straddles == (side == "against")
    assert ("against" in [side for _, _, side, _, _ in quoted]) == (grounds.verdict is UNDECIDED)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (
            shifts([0.0, 0.065]),
            "is 0.065 (95% interval 0.055 to 0.075), against a margin of ±0.068",
        ),
        (
            shifts([0.0], replications=20),
            "to 0.010), against a margin of ±0.068, but it has only 20",
        ),
        (shifts([0.0]).assign(**{ATTEMPTED: 2000}), "but too many replications failed"),
        (shifts([0.0, float("nan")]), "(DL; rate 1) has no estimate"),
    ],
)
def test_an_undecided_claim_says_why_even_in_a_summary(rows, reason):
    claim = Claim("It holds.", "no shift.", within(rows, 0.068), "A remark.")
    assert claim.verdict is UNDECIDED
    assert reason in claim.gist
