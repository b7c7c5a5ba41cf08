"""The page of the item checks, in a browser."""

import re
from base64 import b64decode

import numpy as np
import pytest
from page_checks import check_page

import itemgaps
from tests.support.exams import as_options, exam

ODD = "Q1 <b>&amp;</b><script>throw 1</script>"


def test_the_page_shows_each_item_and_keeps_names_as_text(tab, tmp_path):
    rng = np.random.default_rng(1)
    frame = as_options(rng, exam(rng, "2pl", items=8)).rename(columns={"Q1": ODD})
    key = dict(zip(frame, "ABCD" * 2, strict=True)) | {ODD: "B"}
    frame = frame.mask(rng.random(frame.shape) < 0.05)
    frame = frame.assign(id=[f"pupil{k}" for k in range(600)], group=["<i>", "b"] * 300)
    itemgaps.calibrate(frame, key=key, group="group", page=(page := tmp_path / "items.html"))
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(page.as_uri())
    assert f"The key of {ODD} is probably A, not B" in tab.inner_text("body")
    assert tab.locator("#look #item-1").count() == 1
    for number in range(1, 9):
        image = tab.locator(f"#item-{number} img")
        assert image.evaluate("image => image.naturalWidth") > 0
        drawn = b64decode(image.get_attribute("src").partition(",")[2]).decode()
        assert all(word in drawn for word in ("observed", "expected", "by ability", "by position"))
    check_page(tab)
    assert "pupil" not in page.read_text("utf-8")


@pytest.mark.parametrize("persons", [4, 300])
@pytest.mark.parametrize("options", [{}, {"propensity": True}, {"wrong": "all"}])
def test_items_without_an_estimate_and_few_persons_leave_no_hole(persons, options):
    rng = np.random.default_rng(2)
    frame = exam(rng, "gpcm", items=8)
    frame = frame.mask(rng.random(frame.shape) < rng.uniform(0, 0.4, (600, 1)), 9)
    options = {"items": "Q*", "omitted": 9, "trailing_not_reached": True, **options}
    known = itemgaps.calibrate(frame, "gpcm", **options)
    options |= {"anchors": known, "population": "anchors"}
    page = itemgaps.calibrate(frame[:persons].assign(Q9=0), "gpcm", **options).page()
    assert 'id="item-9"' in page and not re.search(r"\bnan\b", re.sub('base64,[^"]*', "", page))
