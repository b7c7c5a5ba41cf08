"""What the name of a column suggests."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

MOST_VALUES = 12  # of an item, with its codes
SAMPLE_ROWS = 2000
FEWEST_REPLICATES = 10


def _id_of(*nouns: str) -> re.Pattern[str]:
    pattern = rf"(id|cnt)?[_. ]?({'|'.join(nouns)})[_. ]?(id|no|nr|num(ber|mer)|name|code)?"
    return re.compile(pattern, re.IGNORECASE)


PERSON = _id_of(
    *("id", "[psu]id", "stu(d|dent)?", "stidstd", "person", "pupil", "subj(ect)?", "respondent"),
    *("examinee", "participant", "candidate", "user", "learner", "child", "case"),
)
ITEM = _id_of("item", "question", "task", "problem", "exercise")
COUNTRY = _id_of("country", "cntry", "cnt", "cty", "pa[ií]s", "pays", "paese")
CLASS = _id_of("class(room)?")
A_SCHOOL = _id_of(
    *("sch(ool|ule?)?", "[eé]cole", "[eé]tablissement", "escuela", "colegio", "escola", "scuola"),
    *("[sš]kol[ae]", "szko[lł]a", "koulu", "okul", "школа", "学校"),
)
SCHOOL = re.compile(rf"{A_SCHOOL.pattern}|{CLASS.pattern}|{COUNTRY.pattern}", re.I)
_REGION = _id_of(
    *("nation", "land", "state", "region", "province", "canton", "county", "district", "site")
)
PSU = _id_of("(scr)?psu", "cluster")
SITE = _id_of(
    "teach(er)?",
    "cent(re|er)",
    "campus",
    "site",
    "college",
    "university",
    "institution",
    "klassen?",
)
_AREA = _id_of("strat(um|a)?", "postcode")
GROUP = re.compile("|".join(p.pattern for p in (SCHOOL, _REGION, PSU, SITE, _AREA)), re.IGNORECASE)
YEAR = _id_of("grade", "(school)?[_. ]?year", "age", "cohort")
BOOKLET = _id_of("book(let)?", "form", "version")
ROUTE = re.compile(r"(.*[_. ])?(route|routing|path|testlet)[_. ]?(id|\d)?", re.IGNORECASE)
ASKED_APART = re.compile(rf"{COUNTRY.pattern}|(.*[_. ]|q|quest\w*)?{BOOKLET.pattern}", re.I)
WEIGHT = re.compile(r".*(weights?|wgt|wt|gewicht)|poids", re.IGNORECASE)
OTHER_WEIGHT = re.compile(
    r".*(birth|body|over|under|item)[_. ]?(weight|wgt|wt).*|bwt|weight_(kg|lbs?)", re.IGNORECASE
)
# Of TIMSS and PIRLS, ICCS and ICILS, PISA, NAEP and PIAAC; then names that say what is weighted.
SAMPLING_WEIGHT = re.compile(
    r"totwgts?|w_fstuwt|origwt|spfwt0|(sampl(e|ing)|survey|design|final)[_. ]?(weight|wgt|wt)",
    re.IGNORECASE,
)
MAYBE_REPLICATE = re.compile(r".*(w_fst|wgt|weight|wt|rw|brr|rep|jk)\D*\d+", re.IGNORECASE)
"""So wide that the values must bear it out."""
_NUMBERED_WEIGHT = r"(w_fst|r?wgt|rep_?w).*|(?!.*growt).*wt[_.]?\d+|.*(weight|wgt)[_. ]?\w{0,4}\d+"
OF_DESIGN = re.compile(
    rf"{WEIGHT.pattern}|{_NUMBERED_WEIGHT}|{BOOKLET.pattern}|jk.*|unnamed.*", re.IGNORECASE
)
NO_PREDICTOR = re.compile(
    rf"{OF_DESIGN.pattern}|weight_.*|(rw|brr|rep(licate)?)_?\d+|.*(var_?(strat|unit)|vars?trr)\w*"
    r"|(rand)?unit|repgrp\d|test_?(form|version)|.*booklet.*",
    re.IGNORECASE,
)
"""The rest of the design, under names that an item or a column of booklets may have too."""
ANY_ID = re.compile(r"id[_. ]?[a-z]+|.*[_. ]id|.*(?-i:I[Dd])", re.IGNORECASE)
MULTIPLE_CHOICE = re.compile(r"mcq?|(multiple[ _-]?)?choice|selected[ _-]?response", re.IGNORECASE)
KEY = re.compile(r"key|answer|correct", re.IGNORECASE)
SCORE = re.compile(r"score|correct|is_?correct|resp(onse)?|answer|y", re.IGNORECASE)
IMPUTATION = re.compile(r"\.imp|_mi_m|_?imputation_", re.IGNORECASE)  # mice, Stata, SAS and SPSS
MAYBE_IMPUTATION = re.compile(r"_mj|[._]?imp(utation)?[._ ]?(n[or]?|num|number|id)?", re.IGNORECASE)
OF_AN_ANSWER = re.compile(r".*(attempt|try|trial|order|time|skill|kc|topic).*", re.IGNORECASE)
NONRESPONSE = re.compile(r"non-?response indicator", re.IGNORECASE)
STEM = re.compile(r"(item|question)|(\D*)\d", re.IGNORECASE)
ITEM_CODE = re.compile(r"[A-Z]\d\d")
SUFFIX = re.compile(r"(?<=\d)[_. ]?[^\W\d_]{2,}$")


def named(pattern: re.Pattern[str], names: Iterable[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(name)]


def outer_units(name: str, names: Collection[str]) -> list[str]:
    """The columns of units that hold those of `name`: countries hold schools, and these classes."""
    if COUNTRY.fullmatch(name) or _REGION.fullmatch(name):
        return []
    schools = named(SCHOOL, names) if CLASS.fullmatch(name) else []
    outer = [*named(COUNTRY, names), *named(_REGION, names), *schools]
    return [unit for unit in dict.fromkeys(outer) if not CLASS.fullmatch(unit)]


def families_of(names: Iterable[str]) -> list[list[str]]:
    """Numbered names by their stem. Codes such as A01 and B01, or M032166, are one family."""
    stems = {name: (m[1] or m[2] or "").casefold() for name in names if (m := STEM.match(name))}
    plain = {stem for name, stem in stems.items() if not ITEM_CODE.match(name)}
    families = defaultdict(list)
    for name, stem in stems.items():
        families[stem if stem in plain else None].append(name)
    return list(families.values())


def kin_of(items: Collection[str], names: Iterable[str]) -> list[str]:
    """The numbered names that share their stem with an item."""
    families = (family for family in families_of(names) if not set(family).isdisjoint(items))
    return [name for family in families for name in family]
