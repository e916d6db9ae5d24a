from random import Random

import pytest

from pytest_rageval.text.corrupt import corruptions, names_in


def test_each_kind_changes_one_thing():
    changed = corruptions("2. The office in Berlin is open 5 days.", Random(0), ["Lisbon"])
    assert changed.pop("number") in {
        f"2. The office in Berlin is open {n} days." for n in "2346789"
    }
    assert changed == {
        "name": "2. The office in Lisbon is open 5 days.",
        "negation": "2. The office in Berlin is not open 5 days.",
    }


def test_chinese():
    changed = corruptions("上海的员工可以休三天。", Random(0), ["Lisbon", "北京"])
    assert changed.pop("number") in {f"上海的员工可以休{n}天。" for n in "四五六七八九"}
    assert changed == {"name": "北京的员工可以休三天。", "negation": "上海的员工不可以休三天。"}


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [("Pets aren't allowed.", "Pets are allowed."), ("公司没有食堂。", "公司有食堂。")],
)
def test_a_negation_is_removed_rather_than_doubled(sentence, expected):
    assert corruptions(sentence, Random(0)) == {"negation": expected}


def test_a_name_is_not_swapped_for_a_part_of_itself():
    names = names_in(["We saw York today.", "We saw New York today."])
    assert names == ["New York", "York"]
    assert "York" not in corruptions("Fly to New York.", Random(0), names)["name"]


def test_a_sentence_with_nothing_to_change():
    assert corruptions("Ask first.", Random(0)) == {}
