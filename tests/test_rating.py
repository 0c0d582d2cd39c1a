import csv
from types import SimpleNamespace

import pytest
from servers import AS_TYPED, comparison_to_rate, connect, serving

from prosefold import UserError
from prosefold.lab.comparison.ratings import CRITERIA, Conflict, Ratings, as_prose, open_ratings
from prosefold.lab.comparison.result import Sample
from prosefold.metrics.agreement import krippendorff_alpha
from prosefold.web.app import create_app


def ratings_of(path, outputs, nearest=()):
    sample = Sample(id=1, source="dog", reference="", outputs=outputs, nearest=list(nearest))
    return Ratings(SimpleNamespace(task="essay", samples=[sample]), path / "ratings.jsonl")


def all_at(score):
    return dict.fromkeys(CRITERIA["essay"], score)


@pytest.mark.parametrize(
    ("essay", "shown"),
    [
        (AS_TYPED, AS_TYPED),
        ("all in lower case. so it stays", "all in lower case. so it stays"),
        ("i paid -5 . she did n't , sadly .", "I paid -5. She didn't, sadly."),
        ("我 喜欢 学习 。", "我喜欢学习。"),
    ],
)
def test_only_a_tokenisers_marks_are_taken_out(essay, shown):
    assert as_prose(essay) == shown


def test_outputs_that_look_alike_are_asked_once_and_count_for_both(tmp_path):
    ratings = ratings_of(tmp_path, {"a": "A dog ran.", "b": "a dog ran ."})
    shown = ratings.show("ann")
    ratings.add("ann", shown["item"], all_at(4))
    assert shown["total"] == 1 and ratings.show("ann")["item"] is None
    assert [(row["system"], row["fluency"]) for row in ratings.rows()] == [("a", 4), ("b", 4)]


def test_a_copied_essay_is_not_beside_itself_and_its_mean_novelty_is_1(tmp_path):
    ratings = ratings_of(tmp_path, {"nearest": "A dog ran."}, ["A dog ran.", "A cat sat."])
    shown = ratings.show("ann")
    ratings.add("ann", shown["item"], all_at(4))
    assert shown["nearest"] == ["A cat sat."]
    assert [(row["novelty"], row["copied"]) for row in ratings.rows()] == [(4, True)]
    assert next(ratings.means())["novelty"] == 1


def test_one_person_has_one_rating_which_only_a_knowing_save_replaces(tmp_path):
    ratings = ratings_of(tmp_path, {"a": "A dog ran."})
    item = ratings.show("Ann")["item"]
    ratings.add("Ann", item, all_at(1))
    with pytest.raises(Conflict):
        ratings.add("ann", item, all_at(2))
    ratings.add("ANN", item, all_at(3), ratings.show("ann", 0)["saves"])
    reopened = ratings_of(tmp_path, {"a": "A dog ran."})
    assert [(row["rater"], row["fluency"]) for row in reopened.rows()] == [("Ann", 3)]
    assert list(reopened.means())[-1]["ratings"] == 0  # nobody to agree with


def test_an_empty_export_has_its_header(tmp_path):
    app = create_app({}, ratings_of(tmp_path, {"a": "A dog ran."}))
    with serving(app) as address, connect(address) as client:
        assert client.get("/api/rate/ratings.csv").text.startswith("\ufeffrater,system,input,")
        assert client.get("/api/rate/means.csv").text.startswith("\ufeffsystem,ratings,")
        blank = client.post("/api/rate/next", json={"rater": " "})
        assert blank.json() == {"detail": "rater: it is blank"}


def test_ratings_are_blind_survive_a_restart_and_a_cut_line_and_export(tmp_path):
    folder, criteria = comparison_to_rate(tmp_path), CRITERIA["essay"]
    orders = []
    for rater in ("ann", "=bo"):
        with (
            open_ratings(folder) as ratings,
            serving(create_app({}, ratings)) as address,
            connect(address) as client,
        ):
            with pytest.raises(UserError, match="another server"), open_ratings(folder):
                pass
            answer, order = client.post("/api/rate/next", json={"rater": rater}), []
            while item := answer.json()["item"]:
                assert "alpha" not in answer.text and len(answer.json()["nearest"]) == 9
                order.append(item)
                scores = dict.fromkeys(criteria, 5 if "otter." in answer.json()["text"][:11] else 2)
                body = {"rater": rater, "item": item}
                assert (
                    client.post("/api/rate", json=body | {"scores": {"fluency": 3}}).status_code
                    == 422
                )
                answer = client.post("/api/rate", json=body | {"scores": scores})
            orders.append(order)
            tables = [client.get(f"/api/rate/{name}.csv").content for name in ("ratings", "means")]
        with (folder / "ratings.jsonl").open("a") as file:
            file.write('\n{"format": 1, "ra')
    rows, means = (list(csv.DictReader(t.decode("utf-8-sig").splitlines())) for t in tables)
    assert orders[0] != orders[1] and sorted(orders[0]) == sorted(orders[1])
    assert len(rows) == 12 and {row["rater"] for row in rows} == {"ann", "'=bo"}
    assert "'=SUM(A1)" in {row["text"] for row in rows}
    by_system = {row["system"]: float(row["fluency"]) for row in means}
    assert (by_system["alpha"], by_system["beta"], float(means[-1]["fluency"])) == (2, 3.5, 1)


def test_krippendorffs_alpha_on_his_own_example():
    """From "Computing Krippendorff's Alpha-Reliability": four raters, with gaps."""
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    assert krippendorff_alpha([list(map(int, unit)) for unit in units]) == pytest.approx(
        0.849, abs=5e-4
    )
    assert krippendorff_alpha([[3], [4]]) is None
