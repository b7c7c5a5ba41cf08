"""A quick study with long names, many methods and conditions, a wild method and one that fails."""

import yaml

from itemgaps.report.outcome import Outcome
from itemgaps.study.run.inprocess import simulate
from itemgaps.study.spec.load import load_study

CODE = '''
import numpy as np
from itemgaps import Dataset, Estimates, Truth

NAMES = ("mean[school_type=comprehensive school with an upper level]", "slope", "var_person")

def people(rng, study_rng, *, size: int = 10, spread: float = 1.0, place: str = ""):
    """Draws `size` values for each of three means."""
    truth = {NAMES[0]: 2.0, NAMES[1]: 0.0, NAMES[2]: rng.uniform(4, 6)}
    columns = {name: rng.normal(value, spread, size) for name, value in truth.items()}
    everyone, nothing = np.arange(size), np.zeros(size, int)
    tables = {"person": everyone, **columns}, {"item": np.arange(1)}
    data = Dataset(everyone, nothing, nothing, *tables)
    return data, Truth(truth, np.zeros(size))

def means(data, model, rng, *, factor: float = 1.0, fails_below: int = 0):
    """The means times `factor`."""
    values = np.array([data.persons[name] for name in NAMES])
    if values.shape[1] < fails_below:
        raise ValueError("Too few persons. " * 12)
    variances = values.var(axis=1, ddof=1) / values.shape[1] * [1, 1, np.nan]
    kinds = ("mean", "coefficient", "variance")
    return Estimates(NAMES, factor * values.mean(axis=1), variances, kinds=kinds)
'''
LONG = "Multiple imputation by chained equations with predictive mean matching"
FEW = {
    "exact": {"use": "crowd:means", "amputed": False},
    "shrunk": {"use": "crowd:means", "factor": 0.5},
    LONG: {"use": "crowd:means", "factor": 1.1},
    "wild": {"use": "crowd:means", "factor": 90},
    "picky": {"use": "crowd:means", "fails_below": 20},
    "never": {"use": "crowd:means", "fails_below": 1000},
}
MANY = FEW | {f"Variant {k}": {"use": "crowd:means", "factor": 1 + k / 20} for k in range(8)}
PLACES = ["Mecklenburg-Vorpommern and Schleswig-Holstein", "Saarland"]
FACTORS = {"population.size": [10, 40], "population.place": PLACES}


def crowded(folder, methods=FEW, factors=FACTORS, **more):
    """The path of its study file."""
    (folder / "crowd.py").write_text(CODE)
    study = {"replications": 6, "population": {"use": "crowd:people"}, "methods": methods}
    text = yaml.safe_dump(study | {"factors": factors} | more, sort_keys=False)
    (folder / "study.yaml").write_text(text)
    return folder / "study.yaml"


def outcome_of(path):
    study = load_study(path)
    return Outcome(study, simulate(study))
