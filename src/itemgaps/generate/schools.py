"""A weighted sample of schools in two regions, as in a national assessment."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

from itemgaps.data.dataset import Dataset, Factor, Table, numbered
from itemgaps.data.sampling import SamplingDesign
from itemgaps.data.truth import Truth
from itemgaps.generate.item_bank import ItemBank
from itemgaps.limits import check_population
from itemgaps.options import Count, NonNegative, Positive, takes

_REGIONS, _SEXES = ("north", "south"), ("boy", "girl")
_SES_BETWEEN = 0.3  # the share of its variance
_QUESTION_CUTS = (-0.8, 0.0, 0.8)


@dataclass(frozen=True)
class Influences:
    """What ability is made of, before it is standardised. Pairs are for north and south."""

    region_gap: float = 0.4
    gender_gaps: tuple[float, float] = (-0.2, 0.4)
    ses_slope: float = 0.25
    intake_slope: float = 0.25
    school_sd: NonNegative = 0.4
    within_sds: tuple[Positive, Positive] = (0.6, 0.9)

    @property
    def cell_means(self) -> np.ndarray:
        """Region by sex, around 0."""
        sides = np.array([-0.5, 0.5])
        return self.region_gap * sides[:, None] + np.outer(self.gender_gaps, sides)

    @property
    def between(self) -> float:
        """The variance between the schools of one region."""
        return (self.ses_slope + self.intake_slope) ** 2 * _SES_BETWEEN + self.school_sd**2

    @property
    def region_variances(self) -> np.ndarray:
        explained = self.ses_slope**2 * (1 - _SES_BETWEEN) + self.cell_means.var(axis=1)
        return self.between + explained + np.square(self.within_sds)

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.region_variances.mean() + self.region_gap**2 / 4))


@takes(influences=Influences)
def schools(
    rng: np.random.Generator,
    study_rng: np.random.Generator,
    *,
    schools: Annotated[int, Ge(4)] = 150,
    students: Annotated[int, Ge(2)] = 25,
    items: Count = 20,
    pretest: Annotated[float, Interval(gt=-1, lt=1)] = 0.75,
    questions: Annotated[int, Ge(0)] = 8,
    oversampling: float = 0.3,
    known_items: bool = False,
    influences: Influences,
) -> tuple[Dataset, Truth]:
    """`students` in each of the `schools` take one test of the 2PL, and have a background.

    Ability has mean 0 and SD 1, and the `pretest` has that correlation with it. The four-level
    `questions` go with ses alone. Weak schools are oversampled by `oversampling` SDs and weak
    students undersampled by half that, which the weights undo. With `known_items`, the item table
    has their `a` and `b`. Only then are means and SDs estimands, as a calibration fixes its own.
    """
    n = schools * students
    check_population(n, items + questions)
    school = np.arange(n, dtype=np.int32) // students
    region, sex = rng.integers(2, size=schools)[school], rng.integers(2, size=n)
    intake = rng.normal(0, np.sqrt(_SES_BETWEEN), schools)[school]
    ses = rng.normal(intake, np.sqrt(1 - _SES_BETWEEN))
    quality, own = rng.normal(-oversampling, 1, schools)[school], rng.normal(oversampling / 2, 1, n)
    ability = influences.cell_means[region, sex] + influences.ses_slope * ses
    ability += influences.intake_slope * intake + influences.school_sd * quality
    ability = (ability + np.take(influences.within_sds, region) * own) / influences.sd
    persons: Table = {
        "person": numbered(n),
        "region": Factor(region, _REGIONS),
        "school": Factor(school, numbered(schools).levels),
        "sex": Factor(sex, _SEXES),
        "ses": ses,
        "pretest": rng.normal(pretest * ability, np.sqrt(1 - pretest**2)),
        **_questions(rng, ses, questions),
    }
    a, b = study_rng.uniform(0.8, 1.8, items), study_rng.normal(0, 0.9, items)
    bank = ItemBank(numbered(items), np.zeros(items), a, b[:, None], np.zeros(items))
    person, item = np.divmod(np.arange(n * items, dtype=np.int32), np.int32(items))
    item_table: Table = {"item": bank.ids, **({"a": a, "b": b} if known_items else {})}
    sampling = SamplingDesign(np.exp(oversampling * (quality - own / 2)), school)
    scores = bank.scores(rng, ability[person], item)
    data = Dataset(person, item, scores, persons, item_table, sampling=sampling)
    checks = {"weighted mean": float(np.average(ability, weights=data.weights))}
    checks["unweighted mean"] = float(ability.mean())
    return data, Truth(_estimands(influences, pretest, known_items), ability, checks)


def _questions(rng: np.random.Generator, ses: np.ndarray, count: int) -> Table:
    answers = np.searchsorted(_QUESTION_CUTS, rng.normal(0.4 * ses, 0.9, (count, len(ses))))
    return {f"q{k + 1}": Factor(codes, tuple("1234")) for k, codes in enumerate(answers)}


def _estimands(influences: Influences, pretest: float, known_items: bool) -> dict[str, float]:
    """Under the names that `summary` gives them, by region and for `~ ses + region * sex`."""
    sd, cells = influences.sd, influences.cell_means / influences.sd
    north_gap, south_gap = np.diff(cells)[:, 0].tolist()
    values = {
        "difference[region=south - north]": influences.region_gap / sd,
        "sexgirl": north_gap,
        "regionsouth:sexgirl": south_gap - north_gap,
    }
    values["ses"] = (influences.ses_slope + influences.intake_slope * _SES_BETWEEN) / sd
    values["icc[school]"] = (influences.between + influences.region_gap**2 / 4) / sd**2
    values["correlation[ability, pretest]"] = pretest
    if known_items:
        values |= {"mean[overall]": 0.0, "sd[overall]": 1.0}
        regions = zip(_REGIONS, cells.mean(axis=1), influences.region_variances, strict=True)
        for name, mean, variance in regions:
            values[f"mean[region={name}]"] = float(mean)
            values[f"sd[region={name}]"] = float(np.sqrt(variance) / sd)
    return values
