import random

import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, cohen_kappa_score, confusion_matrix, recall_score

COLUMNS = ("--human", "human", "--judge", "judge")


@pytest.fixture
def agreement(tmp_path, auditevals):
    def run(text, *args):
        (tmp_path / "labels.csv").write_text(text)
        return auditevals("agreement", tmp_path / "labels.csv", *COLUMNS, *args)

    return run


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("labels", [["hit", "miss"], ["hit", "miss", "partly"]])
def test_figures_equal_scikit_learns(agreement, labels, weighted):
    draw = random.Random(len(labels))
    human = draw.choices(labels, k=200)
    judge = [each if draw.random() < 0.7 else draw.choice(labels) for each in human]
    chances, types = draw.choices([1, 0.25], k=200), draw.choices("ab", k=200)
    rows = "".join(f"{h},{j},{c},{t}\n" for h, j, c, t in zip(human, judge, chances, types, strict=True))
    options = ["--positive", "Miss", *(["--chance", "p"] if weighted else [])]
    found = agreement(f"Human,Judge,p,Failure Type\n{rows}", *options, "--json").json
    assert len(found["disagreements"]) == sum(h != j for h, j in zip(human, judge, strict=True))
    for figures, kinds in [(found, "ab"), (found["failure_types"]["a"], "a")]:
        h, j, c = (
            [x for x, t in zip(xs, types, strict=True) if t in kinds] for xs in (human, judge, chances)
        )
        weight = {"sample_weight": [1 / each for each in c] if weighted else None}
        assert figures["agreement"] == pytest.approx(accuracy_score(h, j, **weight))
        assert figures["kappa"] == pytest.approx(cohen_kappa_score(h, j, **weight))
        assert [[*row.values()] for row in figures["confusion"].values()] == confusion_matrix(h, j).tolist()
        sides = [x == "miss" for x in h], [x == "miss" for x in j]
        for key, side in [("true_positive_rate", True), ("true_negative_rate", False)]:
            assert figures[key]["value"] == pytest.approx(recall_score(*sides, pos_label=side, **weight))


def test_the_output_names_the_positive_class_and_each_disagreement(agreement):
    table = "human,judge\n" + "miss,miss\n" * 8 + "miss,hit\n" * 2 + "hit,hit\n" * 5
    out = agreement(table).out
    assert "The positive class is 'miss'" in out
    assert "labels.csv:11" in "".join(out.split())
    exact = binomtest(8, 10).proportion_ci()
    assert agreement(table, "--json").json["true_positive_rate"]["interval"] == pytest.approx([*exact])
    assert "Name the positive class" in agreement("human,judge\na,a\nb,a\n").out


def test_rows_of_one_group_are_not_independent(agreement):
    found = agreement("human,judge,doc\n" + "miss,miss,one\n" * 50, "--group", "doc", "--json").json
    assert found["true_positive_rate"]["interval"][0] == pytest.approx(0.025)
    assert found["kappa"] is None


def test_cells_are_read_as_spreadsheets_write_them(agreement):
    table = "human;judge;p;failure_type\nMiss;miss;0,5;Gap\nmiss;hit;5E-01;gap\nmiss;HIT;50%;GAP\n"
    found = agreement(table, "--chance", "p", "--json").json
    assert (found["agreement"], list(found["failure_types"])) == (pytest.approx(1 / 3), ["gap"])


def test_a_blank_judge_is_wrong_and_a_blank_human_is_counted_apart(agreement):
    found = agreement("id,human,judge\na,1,1.0\nb,0,\nc,,1\nd,0,0\n", "--json").json
    assert (found["rows"], found["unlabelled"], found["positive"]) == (3, 1, "1")
    assert (found["agreement"], found["true_negative_rate"]["value"]) == pytest.approx((2 / 3, 1 / 2))


@pytest.mark.parametrize(
    ("table", "args", "message"),
    [
        ("human,judge\nyes,TRUE\nno,FALSE\n", (), "Spell each label one way"),
        ("human,judge\nhit,pass\nmiss,fail\n", (), "Spell each label one way"),
        ("human,judge\nhit,miss\n", ("--positive", "mis"), "Did you mean 'miss'?"),
        ("human,judge,p\nhit,miss,0\n", ("--chance", "p"), "labels.csv:2: p is '0'"),
        ("human,judge\n,miss\n", (), "no row has a label"),
        ("human,juge\nhit,miss\n", (), "there is no column 'judge'"),
        ("human,judge\nhit,miss,extra\n", (), "labels.csv:2"),
        ("human,judge\nhit,miss\n", ("--judge", "Human"), "must agree with itself"),
    ],
)
def test_bad_tables_are_refused(agreement, table, args, message):
    done = agreement(table, *args)
    assert done.status == 2
    assert message in done.err


def test_a_table_needs_both_columns(tmp_path, auditevals):
    (tmp_path / "t.csv").write_text("a,b\n1,1\n")
    assert "needs both --human" in auditevals("agreement", tmp_path / "t.csv").err
