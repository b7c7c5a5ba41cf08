"""The plausible values to draw for a comparison of groups, and the commands that do it."""

from pathlib import Path
from typing import Any

from itemgaps.advice.options import given
from itemgaps.advice.recommendation import Recommendation
from itemgaps.files.answering import ANSWERING
from itemgaps.files.sample import Sample
from itemgaps.options import Sampling
from itemgaps.wording import command


def summarising(advised: Sample, file: Path, by: list[str], sampling: Sampling) -> str:
    """The command that compares the groups' abilities in the `file` of plausible values."""
    options: dict[str, Any] = {}
    if advised.treatment.propensity and (scale := advised.data.scale):
        options["values"] = ",".join(f"{name}_PV*" for name in scale.levels if name != ANSWERING)
    options |= {"by": ",".join(by), "pairs": True} | given(sampling)
    return command("summarise", file, options)


def recommended(advised: Sample, incomplete: bool, run: str, then: str) -> Recommendation:
    """The treatment of the sample `advised`, whose background may be `incomplete`."""
    does = "Plausible values are random draws of each person's ability, made to compare groups."
    wrong, propensity = advised.treatment
    method, why = "from the default model", "it allows for how often each person leaves a gap."
    if propensity:
        method = "from the propensity model"
        does += " The model adds each person's tendency to answer, which may go with ability."
        why = (
            "it learns from your data what omitting says about ability. Skipping assumes that it "
            "says nothing, and scoring wrong that no omitted answer was known."
        )
    elif wrong != "none":
        method, why = "with omissions scored wrong", "your items were calibrated in that way."
    if incomplete:
        why += (
            " Missing background values are drawn together with ability, so that every person "
            "counts in a subgroup."
        )
    return Recommendation(f"plausible values {method}", does, why, run, then)
