import numpy as np
import pytest
from scipy.special import expit

from itemgaps.analyse.mixed_model import mixed_model
from itemgaps.analyse.subgroups import subgroups
from itemgaps.errors import InputError
from itemgaps.formula.parse import parse_formula
from itemgaps.generate.booklets import booklets
from itemgaps.generate.designs import booklet_design
from itemgaps.generate.item_bank import draw_parameter
from itemgaps.generate.multilevel import multilevel
from itemgaps.models.model import Model


def generate(population, replication=0, **options):
    return population(np.random.default_rng([1, replication]), np.random.default_rng(2), **options)


def contents(option):
    design = booklet_design(option)
    return [[design.blocks[block] for block in held] for held in design.contents]


def test_chapters_and_unequal_schools_give_back_their_variances():
    options = {"persons": 1500, "schools": 150, "school_size_spread": 0.8, "var_school": 0.3}
    data, truth = generate(multilevel, items=200, chapters=50, var_chapter=1.0, **options)
    sizes = np.bincount(data.persons["school"].codes)
    assert sizes.sum() == 1500 and sizes.min() >= 1 and sizes.max() > 30
    groups = "(1|person) + (1|school) + (1|item) + (1|chapter)"
    fit = mixed_model(data, Model(parse_formula(f"score ~ gender + type + {groups}")))
    assert set(fit.names) == set(truth.values)
    # The variances' standard errors are those of a balanced analysis of variance.
    se = [*np.sqrt(fit.variances[:3]), 0.02, 0.045, 0.145, 0.27]
    error = fit.estimates - [truth.values[name] for name in fit.names]
    np.testing.assert_array_less(np.abs(error), 3.5 * np.array(se))


@pytest.mark.parametrize("population", [multilevel, booklets])
def test_replications_share_their_design(population):
    (first, _), (second, _) = (generate(population, k, persons=70) for k in (0, 1))
    assert first.person is second.person and first.item is second.item
    assert (first.person.dtype, first.item.dtype, first.score.dtype) == ("int32", "int32", "int8")
    assert (first.score != second.score).any()


def test_built_in_designs_are_the_papers():
    table2 = ["ABD", "BCE", "CDF", "DEG", "AEF", "BFG", "ACG"]
    assert ["".join(sorted(held)) for held in contents("seven_booklets")] == table2
    timss = contents("timss2007")
    assert timss[0] == ["M01", "M02", "S01", "S02"]
    assert timss[1] == ["S02", "S03", "M02", "M03"]
    assert timss[13] == ["S14", "S01", "M14", "M01"]
    assert set(np.unique(timss, return_counts=True)[1]) == {2}


def test_a_design_file_sets_each_booklets_items_in_order(tmp_path):
    path = tmp_path / "design.csv"
    path.write_text("booklet,first,second\nlong,10,2\n\nshort,1,\n")
    assert contents(path) == contents({"long": ["10", "2"], "short": ["1"]})
    data, _ = generate(booklets, persons=3, design=path, block_size=2)
    assert data.person.tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 2, 2]
    assert data.item.tolist() == [4, 5, 2, 3, 0, 1, 4, 5, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "booklet,A,B,C\nx,1,0,1\ny,0,1,1\n",
        "Block;x;y\nA;1;\nB;;1\nC;1;1\n",
        "booklet,A,B,C\n1,X,,x\n2,,x,x\n",
        "A,B,C,Booklet\n1.0,0.0,1.0,x\n0.0,1.0,1.0,y\n",
        "booklet,C,B,A\nx,2,,1\ny,2,1,\n",
    ],
)
def test_a_design_file_may_mark_the_blocks(text, tmp_path):
    (tmp_path / "design.csv").write_text(text)
    assert contents(tmp_path / "design.csv") == [["A", "C"], ["B", "C"]]


def test_numbered_blocks_are_not_taken_for_positions(tmp_path):
    (tmp_path / "design.csv").write_text("booklet,1,2\nx,2,1\ny,1,\n")
    assert contents(tmp_path / "design.csv") == [["2", "1"], ["1"]]


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        ("design", "1,A,B\n2,B,C\n3,C,A\n", "Put a header above it"),
        ("design", "booklet,blocks\n1,A B\n2,B C\n", "in one cell"),
        ("design", "booklet,A,B,C\n1,1,?,0\n2,0,1,1\n", "also has '\\?'"),
        ("design", "booklet,A,A,C\n1,1,1,0\n2,0,1,1\n", "A more than once"),
        ("item_file", "item,alpha,b\nq,2,0\n", "may be a parameter"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(option, text, words, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        generate(booklets, **{option: tmp_path / "table.csv"})


def test_items_come_from_a_file_with_their_blocks_and_steps(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("item,block,a,b1,b2,c\nq1,B,1.5,0.3,,0.2\nq2,A,0.8,-1,0.5,\nq3,B,1,0,,\n")
    options = {"design": {"only": ["A", "B"]}, "item_file": path, "within_sd": 1e-9}
    data, _ = generate(booklets, persons=40_000, group_means=(1.0,), **options)
    assert data.items["item"].levels == ("q1", "q2", "q3")
    assert data.item[:3].tolist() == [1, 0, 2]
    odds = np.exp([0, 0.8 * 2, 0.8 * 2.5])
    np.testing.assert_allclose(np.bincount(data.score[::3]) / 40_000, odds / odds.sum(), atol=0.01)
    right = 0.2 + 0.8 * expit(1.5 * 0.7)
    shares = np.bincount(data.score[1::3]) / 40_000
    np.testing.assert_allclose(shares, [1 - right, right], atol=0.01)
    with pytest.raises(InputError, match="every block an item"):
        generate(booklets, item_file=path)


def test_the_scaling_of_an_item_file_must_be_given_for_a_published_table(tmp_path):
    (tmp_path / "items.csv").write_text("item,Slope (a),Location (b)\nq,1,0\n")
    options = {"design": {"only": ["A"]}, "item_file": tmp_path / "items.csv", "within_sd": 1e-9}
    with pytest.raises(InputError, match=r"item_file_scaling: 1\.7"):
        generate(booklets, **options, scaling=1.7)
    for constant in 1, 1.7:
        given = {"item_file_scaling": constant}
        data, _ = generate(booklets, persons=40_000, group_means=(1.0,), **options, **given)
        assert data.score.mean() == pytest.approx(expit(constant), abs=0.01)


def test_items_without_blocks_fill_them_evenly(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text("item,b\n" + "".join(f"q{k},0\n" for k in range(5)))
    data, _ = generate(booklets, persons=2, design={"only": ["A", "B"]}, item_file=path)
    assert data.items["block"].codes.tolist() == [0, 0, 0, 1, 1]
    with pytest.raises(InputError, match="cannot fill 7 blocks"):
        generate(booklets, item_file=path)


@pytest.mark.parametrize("size", [1, 10, 300])
def test_drawn_parameters_have_their_block_means_and_bounds(size):
    means = [0.03, 0.1, 0.175, 0.0]
    c = draw_parameter(np.random.default_rng(3), "c", means, 0.06, (4, size), (0.02, 0.35))
    c = c.reshape(4, size)
    np.testing.assert_allclose(c.mean(axis=1), means, atol=1e-12)
    assert c[:3].min() > 0.02 and c.max() < 0.35 and not c[3].any()
    if size == 300:
        assert c[2].std() == pytest.approx(0.06, abs=0.01)


def test_scores_follow_the_3pl_curve():
    options = {"a": 1.2, "b": 0.5, "c": 0.2, "sd_a": 0, "sd_b": 0, "sd_c": 0}
    data, truth = generate(booklets, **options)
    chance = 0.2 + 0.8 * expit(1.7 * 1.2 * (truth.ability[data.person] - 0.5))
    for part in np.array_split(np.argsort(chance), 6):
        assert data.score[part].mean() == pytest.approx(chance[part].mean(), abs=0.01)


def test_true_values_are_those_of_a_large_sample():
    background = {"group_means": (-1, -0.2, 0, 1.5), "effects": (0.9, -0.4, 0.6), "within_sd": 0.7}
    small_test = {"design": {"only": ["A"]}, "block_size": 1, "persons": 400_000}
    data, truth = generate(
        booklets, categories=(4, 0, 2), correlation=0.5, **background, **small_test
    )
    ability = (truth.ability - truth.ability.mean()) / truth.ability.std()
    result = subgroups(data.with_person_columns({"ability": ability}), Model())
    found = dict(zip(result.names, result.estimates, strict=True))
    assert len(truth.values) == 2 + 3 * 5 + 9 + 1
    assert {name: found[name] for name in truth.values} == pytest.approx(truth.values, abs=0.012)


@pytest.mark.parametrize(
    ("population", "options", "message"),
    [
        (multilevel, {"persons": 10}, "cannot fill 20 schools"),
        (multilevel, {"var_chapter": 0.2}, "needs chapters"),
        (booklets, {"persons": 5}, "at least 7"),
        (booklets, {"a": [1, 2]}, "7 blocks"),
        (booklets, {"group_means": (0, 1, 2)}, "Give 2, 4, 8"),
        (booklets, {"effects": (1, 1), "categories": (2, 3, 4)}, "one for each effect"),
        (booklets, {"design": {"one": ["A", "A"]}}, "each block once"),
        (booklets, {"design": "absent.csv"}, "Cannot read absent.csv"),
        (booklets, {"design": {}}, "no booklets"),
    ],
)
def test_impossible_settings_are_refused(population, options, message):
    with pytest.raises(InputError, match=message):
        generate(population, **options)


@pytest.mark.parametrize("population", [multilevel, booklets])
def test_a_population_past_the_limit_is_refused(population):
    with pytest.raises(InputError, match="100,000,000 person-item pairs"):
        generate(population, persons=10**9)
