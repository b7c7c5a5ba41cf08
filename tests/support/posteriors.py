"""The posterior of a formula, as the methods set it up."""

from itemgaps.methods.linear import LinearPredictor
from itemgaps.models.mixed.posterior.sampler import Posterior
from itemgaps.models.model import Model
from itemgaps.options import Shifting


def posterior_of(data, formula, fit=None):
    seen = data.select(data.observed)
    predictor = LinearPredictor(seen, formula, Shifting())
    return Posterior(fit or Model(formula).fit(seen), seen.score, predictor.terms, predictor.groups)
