"""A school questionnaire with three scales, reversed items and many skipped questions."""

import numpy as np
import pandas as pd
from scipy.special import expit

_SCHOOLS, _STUDENTS_A_SCHOOL, _ITEMS_A_SCALE = 40, 20, 6
_SCALES = ("enjoyment", "anxiety", "belonging")
_CORRELATIONS = np.array([[1.0, -0.5, 0.35], [-0.5, 1.0, -0.25], [0.35, -0.25, 1.0]])
_GIRLS = np.array([-0.1, 0.5, 0.0])
_CUTS = np.array([-2.6, -0.9, 0.7, 2.4])


def complete(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The students with all their graded ratings, and the items."""
    school = np.repeat(np.arange(_SCHOOLS), _STUDENTS_A_SCHOOL)
    girl = rng.integers(2, size=len(school))
    own, of_schools = (
        rng.multivariate_normal(np.zeros(len(_SCALES)), _CORRELATIONS, count, method="cholesky")
        for count in (len(school), _SCHOOLS)
    )
    traits = 0.9 * own + 0.4 * of_schools[school] + np.outer(girl - 0.5, _GIRLS)
    scale, place = np.divmod(np.arange(len(_SCALES) * _ITEMS_A_SCALE), _ITEMS_A_SCALE)
    is_reversed = place % 3 == 2
    slopes = rng.uniform(1.2, 2.2, len(scale)) * np.where(is_reversed, -1, 1)
    latent = rng.logistic(slopes * traits[:, scale] + rng.normal(0, 0.6, len(scale)))
    names = [f"Q{k + 1}" for k in range(len(scale))]
    persons = {
        "student": [f"S{k + 1:03}" for k in range(len(school))],
        "school": [f"school {k + 1}" for k in school],
        "gender": np.where(girl, "girl", "boy"),
    }
    answers = dict(zip(names, 1 + np.searchsorted(_CUTS, latent.T), strict=True))
    items = {"item": names, "scale": np.take(_SCALES, scale), "reversed": is_reversed.astype(int)}
    return pd.DataFrame(persons | answers), pd.DataFrame(items)


def tables(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """All answer the first question, and those who rate it low skip more of the others."""
    students, items = complete(rng)
    first, *others = items["item"]
    chance = expit(0.3 - 0.6 * students[[first]].to_numpy())
    skipped = rng.random((len(students), len(others))) < chance
    students[others] = students[others].astype("Int64").mask(skipped)
    return {"questionnaire.csv": students, "questionnaire_items.csv": items}
