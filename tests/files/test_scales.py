import pandas as pd
import pytest
from analyst import ITEMS, long, run_json, wide

import itemgaps
from itemgaps import InputError
from itemgaps.data.layout import Layout
from itemgaps.files.load import load

TABLE = pd.DataFrame({"item": ITEMS, "scale": ["b"] * 5 + ["a"] * 7, "topic": ["x", "y"] * 6})


def scales(frame, **layout):
    data = load(frame, Layout(**layout)).data
    found = {
        name: data.item_names[data.scale.codes == k] for k, name in enumerate(data.scale.levels)
    }
    return [(name, " ".join(items)) for name, items in found.items()]


@pytest.mark.parametrize("shape", [wide(), long(wide())], ids=["wide", "long"])
@pytest.mark.parametrize(
    "named",
    [{"z": "Q1?", "a": ["Q1", "Q2:Q3"]}, ["z=Q1?", "a=Q1,Q2", "a=Q3"]],
    ids=["dict", "list"],
)
def test_named_scales_are_the_items_and_keep_their_order(shape, named):
    assert scales(shape, scales=named) == [("z", "Q10 Q11 Q12"), ("a", "Q1 Q2 Q3")]


def test_the_items_keep_the_files_order_and_the_reading_lists_the_scales(tmp_path):
    wide().to_csv(tmp_path / "a.csv", index=False)
    named = ["--scale", "late=Q3,Q4", "--scale", "early=Q1:Q2"]
    reading = run_json("describe", tmp_path / "a.csv", *named)["reading"]
    assert reading["items"] == ["Q1", "Q2", "Q3", "Q4"]
    assert "Scales: late (2 items), early (2 items)." in reading["notes"]


def test_the_item_table_gives_the_scales_by_any_column():
    assert scales(wide(), item_table=TABLE)[0] == ("b", "Q1 Q2 Q3 Q4 Q5")
    assert scales(long(wide()), item_table=TABLE, scales="topic")[1][1] == "Q2 Q4 Q6 Q8 Q10 Q12"


def test_the_item_tables_scales_tell_the_items_where_their_names_do_not():
    names = dict(zip(ITEMS, "abcdefghijkl", strict=True))
    found = scales(wide().rename(columns=names), item_table=TABLE.replace({"item": names}))
    assert found == [("b", "a b c d e"), ("a", "f g h i j k l")]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"scales": ["a=Q1:Q5", "b=Q5:Q9"]}, "'Q5' is on both a and b"),
        ({"scales": "a=Q1:Q10", "items": "Q*"}, "No scale has Q11, Q12"),
        ({"scales": ["a=Q1:Q5", "b=Q9"], "items": "Q1:Q5"}, "scale b is among the items"),
        ({"scales": {name: name for name in ITEMS}}, "more than 10 scales"),
        ({"scales": "Q*"}, "as NAME=COLUMNS"),
        ({"scales": ["a=", "b=Q*"]}, "needs both parts"),
        ({"scales": "a=X*"}, "Unknown column"),
        ({"item_table": TABLE[:10]}, "No scale has Q11, Q12"),
        ({"item_table": TABLE.assign(scale=ITEMS)}, "12 scales, and the limit is 10"),
    ],
)
def test_a_mistake_in_the_scales_is_named(layout, message):
    with pytest.raises(InputError, match=message):
        itemgaps.calibrate(wide(), **layout)


def test_an_item_table_with_many_scales_still_serves_a_command_that_needs_none():
    described = itemgaps.describe(wide(), item_table=TABLE.assign(scale=ITEMS))
    assert "scales were not used" in str(described)
