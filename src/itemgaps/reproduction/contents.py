"""What the main page promises the workflow. The Snakefile reads this, so it imports nothing."""

_TABLES = {"kadengye": range(1, 10), "rutkowski": range(2, 11)}
_FIGURES = {
    "kadengye": ["bias", "coverage", "variances", "standard_errors", "zip", "nested_loop"],
    "rutkowski": ["booklets", "shift", "countries"],
}


def table_names(papers: list[str]) -> list[str]:
    """The tables that these papers printed."""
    return [f"{paper}_table{number}" for paper in papers for number in _TABLES[paper]]


def figure_names(papers: list[str]) -> list[str]:
    return ["agreement", *(f"{paper}_{name}" for paper in papers for name in _FIGURES[paper])]
