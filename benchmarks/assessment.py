"""A simulated file of the size and shape of a whole PISA cycle.

python -m benchmarks.assessment STUDENTS FILE [QUESTIONS] writes one, as .csv, .csv.gz, .parquet
or .sav.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyreadstat

COUNTRIES, SCHOOL_SIZE = 80, 30
BLOCKS, BLOCK_ITEMS, BOOKLET_BLOCKS = 20, 10, (0, 1, 4)
REPLICATES, VALUES = 80, 10
OMITTED = 9


def booklet_scores(rng: np.random.Generator, ability: np.ndarray, booklet: np.ndarray) -> dict:
    """2PL scores on each student's three blocks. The less able omit more."""
    columns = {}
    for item in range(BLOCKS * BLOCK_ITEMS):
        given = np.isin((item // BLOCK_ITEMS - booklet) % BLOCKS, BOOKLET_BLOCKS)
        logit = rng.lognormal(0, 0.25) * (ability[given] - rng.normal())
        omitted = rng.logistic(size=len(logit)) < -3.2 - 0.5 * ability[given]
        scores = np.zeros(len(ability), np.int8)
        scores[given] = np.where(omitted, OMITTED, rng.logistic(size=len(logit)) < logit)
        columns[f"M{item + 1:03}"] = pd.arrays.IntegerArray(scores, ~given)
    return columns


def _weights(rng: np.random.Generator, school: np.ndarray) -> dict:
    """Fay's replicates: each weighs one school of a pair by 1.5 and the other by 0.5."""
    weight = rng.lognormal(3, 0.5, school[-1] + 1)[school] * rng.uniform(0.8, 1.2, len(school))
    signs = rng.choice([-1, 1], (REPLICATES, REPLICATES))
    side = 1 - 2 * (school % 2)
    columns = {"W_FSTUWT": weight.round(4)}
    for k in range(REPLICATES):
        factor = 1 + 0.5 * side * signs[k, school // 2 % REPLICATES]
        columns[f"W_FSTURWT{k + 1}"] = (weight * factor).round(3)
    return columns


def assessment(students: int, seed: int = 1) -> pd.DataFrame:
    """Students in schools in 80 countries. Ability has slopes of -0.1 (female) and 0.3 (ESCS)."""
    rng = np.random.default_rng(seed)
    school = np.arange(students) // SCHOOL_SIZE
    country = school * COUNTRIES // (school[-1] + 1)
    female, escs = rng.integers(0, 2, students), rng.normal(size=students)
    ability = rng.normal(0, 0.5, COUNTRIES)[country] + rng.normal(0, 0.4, school[-1] + 1)[school]
    ability += 0.3 * escs - 0.1 * female + rng.normal(0, 0.7, students)
    booklet = rng.integers(0, BLOCKS, students)
    persons = {
        "CNT": np.array([f"C{k:02}" for k in range(COUNTRIES)])[country],
        "CNTSCHID": school + 1,
        "CNTSTUID": np.arange(1, students + 1),
        "BOOKID": booklet + 1,
        "female": female,
        "ESCS": np.where(rng.random(students) < 0.03, np.nan, escs.round(3)),
    }
    values = {
        f"PV{k + 1}MATH": (500 + 90 * (ability + rng.normal(0, 0.35, students))).round(2)
        for k in range(VALUES)
    }
    return pd.DataFrame(
        persons | booklet_scores(rng, ability, booklet) | _weights(rng, school) | values
    )


def questionnaire(students: int, questions: int, seed: int = 1) -> pd.DataFrame:
    """Answers from 1 to 4, and in every tenth column an index. A fifth of the cells are empty."""
    rng, columns = np.random.default_rng([seed, questions]), {}
    for k in range(questions):
        empty = rng.random(students, np.float32) < 0.2
        if k % 10 == 9:
            columns[f"INDEX_{k + 1}"] = np.where(empty, np.nan, rng.normal(size=students).round(4))
        else:
            answers = rng.integers(1, 5, students, np.int8)
            columns[f"ST{k + 1:03}Q01"] = pd.arrays.IntegerArray(answers, empty)
    return pd.DataFrame(columns, range(students), copy=False)


def write(students: int, path: Path, seed: int = 1, questions: int = 0) -> None:
    frame = assessment(students, seed).join(questionnaire(students, questions, seed))
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".sav":
        numbers = dict.fromkeys(frame.select_dtypes("number"), float)
        pyreadstat.write_sav(frame.astype(numbers), path, row_compress=True)
    else:
        with pa.output_stream(path) as file:  # compressed as its name says
            pyarrow.csv.write_csv(pa.Table.from_pandas(frame), file)


if __name__ == "__main__":
    write(int(sys.argv[1]), Path(sys.argv[2]), questions=int([*sys.argv, 0][3]))
