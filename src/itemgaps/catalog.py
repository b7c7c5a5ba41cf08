"""The built-in populations, mechanisms, methods and analyses, by the names that users write."""

from typing import Literal, NamedTuple


class Method(NamedTuple):
    """A method's module in `methods/`, and what it can do.

    It `does` one of three things: selects scores to analyse, fills the gaps in them, or conditions
    plausible values on the background. With `partial_credit` it takes scores above 1, with
    `covariates` it learns from the variables of the formula, and it `shifts` by an odds ratio. One
    that `adds_up` a person's scores needs to be told the scales. `memory` is roughly the bytes
    that it needs for each response.
    """

    module: str
    does: Literal["selects", "fills", "conditions"]
    partial_credit: bool = False
    covariates: bool = False
    shifts: bool = False
    adds_up: bool = False
    memory: int = 40


METHODS = {
    "direct_likelihood": Method("no_draws", "selects", partial_credit=True),
    "complete_cases": Method("no_draws", "selects", partial_credit=True),
    "covariate_imputation": Method("covariates", "selects", covariates=True),
    "score_wrong": Method("no_draws", "fills", partial_credit=True),
    "simple_random": Method("hot_deck", "fills", partial_credit=True),
    "adjusted_random": Method("means", "fills", partial_credit=True),
    "item_mean": Method("means", "fills", partial_credit=True),
    "person_mean": Method("means", "fills", partial_credit=True, adds_up=True),
    "two_way": Method("means", "fills", partial_credit=True, adds_up=True),
    "two_way_error": Method("means", "fills", partial_credit=True, adds_up=True),
    "corrected_item_mean": Method("means", "fills", partial_credit=True, adds_up=True),
    "ratio": Method("means", "fills", partial_credit=True, adds_up=True),
    "response_function": Method("response_function", "fills", partial_credit=True, adds_up=True),
    "regression": Method("regression", "fills", covariates=True, shifts=True),
    "chained_equations": Method(
        "chained", "fills", partial_credit=True, covariates=True, shifts=True, memory=70
    ),
    "multilevel": Method("multilevel", "fills", covariates=True, shifts=True, memory=120),
    "item_response": Method(
        "item_response", "fills", partial_credit=True, covariates=True, shifts=True, memory=110
    ),
    "full_conditioning": Method("conditioning", "conditions", partial_credit=True),
    "dummy_coding": Method("conditioning", "conditions", partial_credit=True),
    "joint_conditioning": Method("conditioning", "conditions", partial_credit=True),
    "background_deletion": Method("conditioning", "conditions", partial_credit=True),
    "background_imputation": Method("conditioning", "conditions", partial_credit=True),
}

BUILT_IN: dict[str, dict[str, str]] = {
    "population": {
        "multilevel": "itemgaps.generate.multilevel:multilevel",
        "booklets": "itemgaps.generate.booklets:booklets",
        "irt": "itemgaps.generate.irt:irt",
        "schools": "itemgaps.generate.schools:schools",
        "own_design": "itemgaps.generate.own_design:own_design",
        "own_scales": "itemgaps.generate.own_scales:own_scales",
    },
    "mechanism": {
        "mcar": "itemgaps.ampute.mechanisms:mcar",
        "mar": "itemgaps.ampute.mechanisms:mar",
        "mar_levels": "itemgaps.ampute.mechanisms:mar_levels",
        "mar_within": "itemgaps.ampute.mechanisms:mar_within",
        "mar_rest": "itemgaps.ampute.mechanisms:mar_rest",
        "mnar": "itemgaps.ampute.mechanisms:mnar",
        "mnar_ability": "itemgaps.ampute.mechanisms:mnar_ability",
        "propensity": "itemgaps.ampute.mechanisms:propensity",
        "not_reached": "itemgaps.ampute.mechanisms:not_reached",
        "browsing": "itemgaps.ampute.mechanisms:browsing",
        "own_gaps": "itemgaps.ampute.own_gaps:own_gaps",
    },
    "method": {name: f"itemgaps.methods.{m.module}:{name}" for name, m in METHODS.items()},
    "analysis": {
        "mixed_model": "itemgaps.analyse.mixed_model:mixed_model",
        "irt_model": "itemgaps.analyse.irt_model:irt_model",
        "subgroups": "itemgaps.analyse.subgroups:subgroups",
        "summary": "itemgaps.analyse.summary:summary",
        "scales": "itemgaps.analyse.summary:scales",
        "linear_regression": "itemgaps.analyse.linear_regression:linear_regression",
        "latent_regression": "itemgaps.analyse.latent_regression:latent_regression",
    },
}
