"""The options that several functions share, each declared once.

A group is a dataclass. `takes` spreads its fields over a function's keywords, where Python's help,
the command line and the validation of study files all find them.
"""

# ruff: noqa: RUF009 (`declared` is `dataclasses.field`)

import functools
import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from typing import Annotated, Any, Literal, TypeVar, get_args

from annotated_types import Ge, Gt, Interval

from itemgaps.errors import InputError, unknown
from itemgaps.wording import option

T = TypeVar("T")

Count = Annotated[int, Ge(1)]
Rate = Annotated[float, Interval(ge=0, lt=1)]
Correlation = Annotated[float, Interval(ge=-1, le=1)]
NonNegative = Annotated[float, Ge(0)]
Positive = Annotated[float, Gt(0)]

Names = str | Sequence[str] | None
"""Columns: a list or comma-separated text of names, patterns (`M0*`) and ranges (`Q1:Q20`)."""

Numbers = str | float | Sequence[str | float] | None
"""A number, or a list or comma-separated text of them."""

ItemModel = Literal["rasch", "2pl", "3pl", "pcm", "gpcm", "graded"]
MIXED = "mixed"
"""As in TIMSS: the 3PL for multiple choice, and the 2PL or the GPCM for the other items."""

MOST_DRAWS = 1000


def entries(*options: Names) -> list[str]:
    """What several options of columns hold, in one list."""
    given = [[names] if isinstance(names, str) else names for names in options if names is not None]
    return [entry for names in given for entry in names if entry != ""]


def declared(
    metavar: str, text: str, *, default: Any = None, several: bool = False, also: str = ""
) -> Any:
    """A group's field with its help. It can be repeated if `several`; `also` is a second name."""
    about = {"metavar": metavar, "help": text, "several": several, "also": also}
    return field(default=default, metadata=about)


def takes(**groups: type[Any]) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Let a function be called with the fields of its parameters `groups`, as keywords."""

    def spread(function: Callable[..., T]) -> Callable[..., T]:
        signature = inspect.signature(function)
        own = {name: p for name, p in signature.parameters.items() if name not in groups}
        shared = [_keyword(entry) for entry in fields_of(groups.values())]
        flat = signature.replace(
            parameters=[*own.values(), *(p for p in shared if p.name not in own)]
        )

        @functools.wraps(function)
        def gathering(*arguments: Any, **keywords: Any) -> T:
            for name in sorted(keywords.keys() - flat.parameters.keys()):
                raise unknown("option", name, flat.parameters)
            given = flat.bind(*arguments, **keywords).arguments
            gathered = {name: group_of(group, given) for name, group in groups.items()}
            return function(**{name: given[name] for name in given if name in own}, **gathered)

        vars(gathering).update(__signature__=flat, groups=tuple(groups.values()))
        return gathering

    return spread


def fields_of(groups: Iterable[Any]) -> list[Field]:
    """The options of these groups. One that several share is there once."""
    return list({entry.name: entry for group in groups for entry in fields(group)}.values())


def group_of(group: type[T], given: Mapping[str, Any]) -> T:
    """The group, from those of the `given` options that are its own."""
    names = [entry.name for entry in fields(group)]  # type: ignore[arg-type]
    return group(**{name: given[name] for name in names if name in given})


def _keyword(entry: Field) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(entry.name, kind, default=entry.default, annotation=entry.type)


@dataclass(frozen=True, kw_only=True)
class Shifting:
    """How much less often an omitted answer would have been right than the model expects."""

    odds_ratio: float | None = declared(
        "R", "Draw omitted answers with their odds of being right divided by R. 1 is ignorable."
    )
    shift_not_reached: bool = declared(
        "", "Divide the odds of not-reached responses too.", default=False
    )

    def __post_init__(self) -> None:
        if self.odds_ratio is None:
            if self.shift_not_reached:
                raise InputError(f"{option('shift_not_reached')} needs {option('odds_ratio')}.")
        elif not 0 < self.odds_ratio < math.inf:
            raise InputError(
                f"{option('odds_ratio')} is {self.odds_ratio}, but must be positive and finite. At "
                "1 omissions are ignorable, and at 1e9 all of them are wrong."
            )

    @property
    def shifts(self) -> bool:
        return self.odds_ratio not in (None, 1)


@dataclass(frozen=True)
class Imputing(Shifting):
    """How a method for gaps in the scores is run."""

    imputations: int = declared("M", "The number of imputations.", default=5, also="m")
    options: Mapping[str, Any] | Names = declared(
        "NAME=VALUE", "An option of the method, such as rounded=true.", several=True, also="option"
    )
    seed: int = declared("SEED", "The seed of the random draws.", default=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.imputations <= MOST_DRAWS:
            raise InputError(f"Ask for 1 to {MOST_DRAWS:,} imputations, not {self.imputations}.")
        if self.seed < 0:
            raise InputError(f"{option('seed')} is {self.seed}, but cannot be negative.")

    @property
    def settings(self) -> dict[str, Any]:
        """The method's options. In NAME=VALUE, numbers and true or false count as such."""
        if isinstance(self.options, Mapping):
            return dict(self.options)
        settings = {}
        for entry in [self.options] if isinstance(self.options, str) else self.options or ():
            name, equals, text = entry.partition("=")
            if not equals:
                raise InputError(f"Write {option('options', entry)} as NAME=VALUE.")
            settings[name] = text
            with suppress(ValueError):
                settings[name] = json.loads(text.lower())
        return settings


@dataclass(frozen=True)
class Calibrating:
    """How items are calibrated."""

    model: ItemModel | None = declared(
        "MODEL", "rasch, 2pl (default), 3pl, pcm, gpcm, graded, or mixed: 3pl for multiple choice."
    )
    priors: bool | None = declared("", "Priors on a and c. By default only 3pl has them.")

    def __post_init__(self) -> None:
        if self.item_model not in (models := (*get_args(ItemModel), MIXED)):
            raise unknown("model", self.model, models)

    @property
    def item_model(self) -> str:
        return (self.model or "2pl").lower()


@dataclass(frozen=True)
class ItemPriors:
    """A study's own priors: the mean and SD of log a, and of logit c."""

    slope_prior: tuple[float, Positive] | None = None
    guessing_prior: tuple[float, Positive] | None = None


@dataclass(frozen=True)
class GapScoring:
    """Which gaps a study's step scores 0 and does not skip."""

    omitted: Literal["missing", "wrong"] = "missing"
    not_reached: Literal["missing", "wrong"] = "missing"

    @property
    def wrong(self) -> dict[str, bool]:
        """The arguments of `Dataset.scored_wrong`."""
        return {"omitted": self.omitted == "wrong", "not_reached": self.not_reached == "wrong"}


@dataclass(frozen=True)
class Weighting:
    """The option that the groups below share."""

    weights: str | None = declared("COLUMN", "The sampling weights.", also="weight")


@dataclass(frozen=True)
class Measuring(Weighting):
    """How a file's scores and variables enter a model of ability."""

    categorical: Names = declared(
        "COLUMNS", "Variables to regress on whose numbers stand for groups.", several=True
    )
    group: str | None = declared(
        "COLUMN", "Groups with a mean and variance of their own. The first is the reference."
    )
    wrong: str | None = declared(
        "GAPS", "The gaps to score 0 and not skip: none (the default), omitted or all."
    )
    propensity: bool | None = declared("", "Model the propensity to answer, as one more scale.")
    scaling: float | None = declared(
        "D", "The constant in the given items' logit D a (theta - b): 1.7 in TIMSS."
    )

    def __post_init__(self) -> None:
        if (self.wrong or "none") not in (choices := ("none", "omitted", "all")):
            raise unknown(f"value of {option('wrong')}", self.wrong, choices)
        if self.propensity and self.wrong in ("omitted", "all"):
            raise InputError(
                f"{option('propensity', True)} models the omissions, and "
                f"{option('wrong', self.wrong)} scores them. Give one of the two."
            )
        if self.scaling is not None and not 0 < self.scaling < math.inf:
            raise InputError(f"{option('scaling')} is {self.scaling}, but must be positive.")


@dataclass(frozen=True)
class Conditioning(Measuring):
    """What plausible values are drawn from."""

    background: Names = declared(
        "COLUMNS", "The variables whose regression is printed.", several=True, also="covariates"
    )
    only: bool = declared(
        "", "Condition on the named variables alone, and not on all usable ones.", default=False
    )
    parameters: Any = declared("FILE", "Known item parameters, in place of a calibration.")


@dataclass(frozen=True)
class Sampling(Weighting):
    """The columns that say how the persons were sampled. None is unsaid, and "" says: none."""

    cluster: Names = declared(
        "COLUMNS", "Sampled schools. Where ids restart: country,school.", several=True
    )
    strata: Names = declared("COLUMNS", "The strata of the schools or persons.", several=True)
    jk_zone: str | None = declared("COLUMN", "The jackknife zone (TIMSS: JKZONE).")
    jk_rep: str | None = declared("COLUMN", "The half of the zone, 0 or 1 (TIMSS: JKREP).")
    jk_both: bool = declared("", "Two replicates a zone, as in TIMSS since 2015.", default=False)
    replicates: Names = declared("COLUMNS", "Replicate weights ('W_FSTURWT*').", several=True)
    fay: float | None = declared("FACTOR", "Their Fay factor: 0.5 in PISA.")
    replicate_factor: float | None = declared(
        "FACTOR", "Or what their sum of squared deviations is multiplied by."
    )

    def __post_init__(self) -> None:
        for name in ("cluster", "strata", "replicates"):
            if (given := getattr(self, name)) is not None and not entries(given):
                object.__setattr__(self, name, "")
        cluster, zone, half, replicates, fay, factor = map(
            option, ("cluster", "jk_zone", "jk_rep", "replicates", "fay", "replicate_factor")
        )
        if sum(map(bool, (self.cluster, self.jk_zone, self.replicates))) > 1:
            raise InputError(f"Give only one of {cluster}, {zone} and {replicates}.")
        if self.strata and (self.jk_zone or self.replicates):
            raise InputError(f"Replicates allow for the strata already: omit {option('strata')}.")
        if bool(self.jk_zone) != bool(self.jk_rep) or (self.jk_both and not self.jk_zone):
            raise InputError(f"The jackknife needs both {zone} and {half}.")
        if (self.fay is not None) + (self.replicate_factor is not None) != bool(self.replicates):
            raise InputError(
                f"{replicates} goes with one of {fay} (0.5 for PISA, 0 for plain BRR) and "
                f"{factor} (1 for a paired jackknife)."
            )
        if self.replicates and not self.weights:
            raise InputError(
                f"{replicates} needs the full sample's weight too: give {option('weights')}."
            )
        if not 0 <= (self.fay or 0) < 1:
            raise InputError(f"{fay} is {self.fay}, but must be at least 0 and below 1.")
        if self.replicate_factor is not None and not 0 < self.replicate_factor < math.inf:
            raise InputError(f"{factor} is {self.replicate_factor}; it must be positive.")

    @property
    def labels(self) -> list[str]:
        """The columns that hold labels."""
        return entries(self.cluster, self.strata, self.jk_zone)

    @property
    def numbers(self) -> list[str]:
        """The columns that hold numbers."""
        return entries(self.weights, self.jk_rep, self.replicates)


@dataclass(frozen=True)
class Summarising:
    """What a summary has beside means and SDs."""

    percentiles: Numbers = declared("NUMBERS", "Percentiles, such as 5,50,95.", several=True)
    benchmarks: Numbers = declared(
        "NUMBERS", "Give the shares at or above these, such as 400,550.", several=True
    )
    pairs: bool = declared("", "Compare every group with every other.", default=False)
    correlate: Names = declared("COLUMNS", "Correlate the outcome with these.", several=True)
    icc: Names = declared(
        "COLUMNS",
        "The intraclass correlation of these schools: school or country,school.",
        several=True,
    )
    logistic: bool = declared(
        "", "Make the regression logistic, as for 'I(PV >= 550) ~ ses'.", default=False
    )

    def __post_init__(self) -> None:
        if any(not 0 < percent < 100 for percent in self.percents):
            raise InputError(f"{option('percentiles')} lie between 0 and 100: the median is 50.")
        _numbers("benchmarks", self.benchmarks)

    @property
    def percents(self) -> list[float]:
        return _numbers("percentiles", self.percentiles)

    @property
    def cuts(self) -> list[float]:
        return _numbers("benchmarks", self.benchmarks)


def _numbers(name: str, given: Numbers) -> list[float]:
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    texts = [text for part in parts if part is not None for text in str(part).split(",") if text]
    with suppress(ValueError):
        if all(map(math.isfinite, numbers := list(dict.fromkeys(map(float, texts))))):
            return numbers
    raise InputError(f"{option(name)} takes numbers, such as 5,50,95, and not {','.join(texts)}.")
