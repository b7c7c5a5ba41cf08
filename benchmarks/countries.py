"""`pv` beside the truth, on countries that differ in all but their items.

python -m benchmarks.countries [COUNTRIES STUDENTS_EACH QUESTIONS] prints the errors.
"""

import sys

import numpy as np
import pandas as pd

import itemgaps
from benchmarks.assessment import BLOCKS, OMITTED, SCHOOL_SIZE, booklet_scores

_MISSING = 0.1


def _questionnaire(rng: np.random.Generator, students: int, count: int) -> tuple:
    """Scales of five questions, numbers and ratings in turn, and what they add to ability."""
    traits = rng.normal(size=(students, count // 5 + 1))
    answers = rng.normal(0.7 * traits[:, np.arange(count) // 5], 0.7).round(2)
    answers[:, 1::2] = np.digitize(answers[:, 1::2], [-0.8, 0, 0.8]) + 1
    effect = traits @ rng.normal(0, 0.07, traits.shape[1])
    return pd.DataFrame(answers).add_prefix("ST"), effect


def simulate(countries: int, each: int, questions: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The file, and the complete background with the true ability. The less able skip more."""
    rng = np.random.default_rng(1)
    n = countries * each
    country, school = np.arange(n) // each, np.arange(n) // SCHOOL_SIZE
    female, escs = rng.integers(0, 2, n), rng.normal(size=n).round(3)
    answers, effect = _questionnaire(rng, n, questions)

    def by_country(low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, countries)[country]

    ability = by_country(-0.9, 0.9) + by_country(0.1, 0.6) * rng.normal(size=n)[school] + effect
    ability += by_country(0.1, 0.5) * escs + by_country(-0.3, 0.1) * female
    ability += by_country(0.5, 0.9) * rng.normal(size=n)
    booklet = rng.integers(0, BLOCKS, n)
    ids = {"CNT": np.char.add("C", country.astype(str)), "CNTSCHID": school, "BOOKID": booklet}
    truth = pd.DataFrame(ids | {"female": female, "ESCS": escs}).join(answers)
    scores = pd.DataFrame(booklet_scores(rng, ability, booklet))
    low = 1 + 0.5 * np.sign(0.5 - scores.replace(OMITTED, 0).mean(axis=1).to_numpy(float))
    gappy = ["ESCS", *answers]
    frame = truth.copy()
    frame[gappy] = truth[gappy].mask(rng.random((n, len(gappy))) < _MISSING * low[:, None])
    return frame.join(scores), truth.assign(ability=ability)


def statistics(table: pd.DataFrame) -> pd.Series:
    """Of one country's `ability`."""
    ability = table["ability"].to_numpy()
    design = np.column_stack([np.ones(len(table)), table["female"], table["ESCS"]])
    _, female, escs = np.linalg.lstsq(design, ability)[0]
    schools = table.groupby("CNTSCHID")["ability"]
    between = schools.mean().var() - (schools.var() / schools.size()).mean()
    found = {"mean": ability.mean(), "sd": ability.std(), "female": female, "ESCS": escs}
    return pd.Series(found | {"schools' variance": between})


def compared(draws: list[pd.DataFrame], truth: pd.DataFrame) -> pd.DataFrame:
    """The countries' pooled statistics beside those of the true values."""
    each = [table.groupby("CNT").apply(statistics) for table in draws]
    pooled, true = sum(each) / len(each), truth.groupby("CNT").apply(statistics)
    between = sum((one - pooled) ** 2 for one in each) / (len(each) - 1) * (1 + 1 / len(each))
    errors = pooled - true
    return pd.DataFrame(
        {
            "true": true.mean(),
            "SD of countries": true.std(),
            "bias": errors.mean(),
            "RMSE": (errors**2).mean() ** 0.5,
            "RMSE that the draws state": between.mean() ** 0.5,
            "slope on truth": pooled.apply(lambda own: own.cov(true[own.name])) / true.var(),
        }
    )


def plausible_values(values: pd.DataFrame, truth: pd.DataFrame) -> list[pd.DataFrame]:
    """Each draw in the shape of the `truth`, and on its metric."""
    everything = values.filter(regex=r"^PV\d$").to_numpy()
    true = truth["ability"]
    scaled = true.mean() + true.std() * (everything - everything.mean()) / everything.std()
    draws = []
    for m, ability in enumerate(scaled.T, 1):
        drawn = {name: values[own] for name in truth if (own := f"{name}_PV{m}") in values}
        draws.append(truth.assign(**drawn, ability=ability).astype(dict.fromkeys(drawn, float)))
    return draws


def main(countries: int = 16, each: int = 4500, questions: int = 100) -> None:
    frame, truth = simulate(countries, each, questions)
    draws = plausible_values(itemgaps.pv(frame, items="M*", omitted=OMITTED).frame, truth)
    print(compared(draws, truth).round(3).to_string())
    if questions:
        true = truth.filter(like="ST").corrwith(truth["ability"])
        found = sum(d.filter(like="ST").corrwith(d["ability"]) for d in draws) / len(draws)
        slope, error = found @ true / (true @ true), ((found - true) ** 2).mean() ** 0.5
        print(f"The questions' correlations: {slope:.3f} times the true ones, RMSE {error:.4f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
