"""The built-in populations, mechanisms, methods and analyses, by the names that users write."""

BUILT_IN: dict[str, dict[str, str]] = {
    "population": {
        "multilevel": "itemgaps.generate.multilevel:multilevel",
        "booklets": "itemgaps.generate.booklets:booklets",
    },
    "mechanism": {
        "mcar": "itemgaps.ampute.mechanisms:mcar",
    },
    "method": {
        "direct_likelihood": "itemgaps.methods.simple:direct_likelihood",
        "dummy_coding": "itemgaps.methods.conditioning:dummy_coding",
        "joint_conditioning": "itemgaps.methods.conditioning:joint_conditioning",
    },
    "analysis": {
        "mixed_model": "itemgaps.analyse.mixed_model:mixed_model",
        "subgroups": "itemgaps.analyse.subgroups:subgroups",
    },
}
