import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rageval.text.numbers import with_digits


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fifteen days", "15 days"),
        ("twenty-one or sixty", "21 or 60"),
        ("one hundred and five", "105"),
        ("between one hundred and two hundred", "between 100 and 200"),
        ("two million three hundred thousand and six", "2300006"),
        ("a thousand, 1.5 million", "1000, 1500000"),
        ("$1,234,567.50", "$1234567.50"),
        ("2,5 und 1.234.567,8", "2.5 und 1234567.8"),
        ("Es sind 1.234", "Es sind 1234"),
        ("It is 1.234, not 1.500", "It is 1.234, not 1500"),
        ("−4, minus two, 5-10", "-4, -2, 5-10"),
        ("$2.5bn, 3 Mio. Euro, 1億2000万", "$2500000000, 3000000 Euro, 120000000"),
        ("two point five million, two and a half, three dozen", "2500000, 2.5, 36"),
        ("2 Tsd.Mio.", "2000000000"),
        ("十五天", "15天"),
        ("一百零五、两万三千、一万五", "105、23000、15000"),
        ("一亿二千万、5.1亿、3万元", "120000000、510000000、30000元"),
        ("二〇二六年三月", "2026年3月"),
        ("百分之十五、三点五倍、三点十分", "15%、3.5倍、3点10分"),
    ],
)
def test_numbers_become_digits(text, expected):
    assert with_digits(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "someone often",
        "no one",
        "1,2,3",
        "1.2.3",
        "007",
        "5 m",
        "一般十分统一",
        "三四天",
        "5千米",
        "四川",
    ],
)
def test_what_only_looks_like_a_number_stays(text):
    assert with_digits(text) == text


@settings(derandomize=True, database=None)
@given(
    st.lists(st.sampled_from([*"零一两五十百千万亿点3.٣, ", "百分之", "one ", "million ", "a "]))
)
def test_any_jumble_is_read_without_a_crash(parts):
    assert with_digits(f"<{''.join(parts)}>")[0] == "<"
