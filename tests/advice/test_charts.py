"""The ranking's figure, with many groups and long names."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from page_checks import check_figures

from itemgaps.advice.charts import ranking_chart
from itemgaps.report.document import Section
from itemgaps.report.page import to_html


def test_the_names_of_many_close_groups_stay_apart(tab):
    names = [f"Country {k}" for k in range(38)] + ["Hong Kong, Special Administrative Region", "X"]
    levels = np.r_[np.linspace(0, 0.2, 39), -3]
    means = pd.DataFrame({"skipped": levels, "ratio 3": levels / 2, "wrong": levels}, names)
    changes = pd.DataFrame({"change": ["order"], "ahead": names[:1], "behind": names[1:2]})
    ranking = SimpleNamespace(wide=lambda _: means, changes=changes, title="country", headline="")
    tab.set_content(to_html(Section("page", "Page", [ranking_chart(ranking, "ranking")])))
    check_figures(tab)
