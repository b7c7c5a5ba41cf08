"""The built-in populations, mechanisms, methods and analyses, by the names that users write."""

BUILT_IN: dict[str, dict[str, str]] = {
    "population": {
        "multilevel": "itemgaps.generate.multilevel:multilevel",
        "booklets": "itemgaps.generate.booklets:booklets",
        "own_design": "itemgaps.generate.own_design:own_design",
    },
    "mechanism": {
        "mcar": "itemgaps.ampute.mechanisms:mcar",
        "mar": "itemgaps.ampute.mechanisms:mar",
        "mar_levels": "itemgaps.ampute.mechanisms:mar_levels",
        "mar_within": "itemgaps.ampute.mechanisms:mar_within",
        "mnar": "itemgaps.ampute.mechanisms:mnar",
        "mnar_ability": "itemgaps.ampute.mechanisms:mnar_ability",
        "not_reached": "itemgaps.ampute.mechanisms:not_reached",
        "browsing": "itemgaps.ampute.mechanisms:browsing",
        "own_gaps": "itemgaps.ampute.own_gaps:own_gaps",
    },
    "method": {
        "direct_likelihood": "itemgaps.methods.simple:direct_likelihood",
        "complete_cases": "itemgaps.methods.simple:complete_cases",
        "score_wrong": "itemgaps.methods.simple:score_wrong",
        "simple_random": "itemgaps.methods.hot_deck:simple_random",
        "adjusted_random": "itemgaps.methods.means:adjusted_random",
        "item_mean": "itemgaps.methods.means:item_mean",
        "person_mean": "itemgaps.methods.means:person_mean",
        "two_way": "itemgaps.methods.means:two_way",
        "corrected_item_mean": "itemgaps.methods.means:corrected_item_mean",
        "ratio": "itemgaps.methods.means:ratio",
        "regression": "itemgaps.methods.regression:regression",
        "chained_equations": "itemgaps.methods.chained:chained_equations",
        "multilevel": "itemgaps.methods.multilevel:multilevel",
        "dummy_coding": "itemgaps.methods.conditioning:dummy_coding",
        "joint_conditioning": "itemgaps.methods.conditioning:joint_conditioning",
        "background_deletion": "itemgaps.methods.conditioning:background_deletion",
        "background_imputation": "itemgaps.methods.conditioning:background_imputation",
    },
    "analysis": {
        "mixed_model": "itemgaps.analyse.mixed_model:mixed_model",
        "subgroups": "itemgaps.analyse.subgroups:subgroups",
    },
}
