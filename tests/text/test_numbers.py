import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rageval.text.numbers import with_digits
from pytest_rageval.text.quantities import unmatched_numbers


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


@pytest.mark.parametrize(
    ("statement", "source"),
    [
        ("Sales were $4,870 million.", "Sales (in millions of dollars): 4,870"),
        ("Sales were about 4.9 billion.", "Sales were 4,870 million."),
        ("Sales were $4.87 billion.", "($ in millions) Sales 4,870"),
        ("收入为320万元", "单位：万元 收入 320"),
        ("Over 4,800 came.", "4,870 came."),
        ("It closes at 9:30 pm.", "Hours: 9:0-21:30"),
        ("It opens at 9 am.", "We work from 9 to 5."),
        ("Add 1/2 cup.", "Add half a cup."),
        ("Add 1/2 cup.", "Add ½ cup."),
        ("50% agreed.", "Half of them agreed."),
        ("A third of them agreed.", "33% agreed."),
        ("It takes 10 days, and costs $5 million.", "5-10 days; $5-8 million"),
        ("It began in 2021, on the 24th.", "2021-03-24"),
        ("It ended on May 18, 2021.", "May 17-18, 2021"),
        ("It ended in 2019.", "the 2018–19 season"),
        ("Take it 2 times.", "Take it twice."),
        ("She came 3rd.", "She came third."),
        ("It lasts 1 year.", "It lasts a year."),
        ("It lasts 14 days.", "It lasts two weeks."),
        ("Sales fell by 4%.", "Change in sales: -4%"),
        ("The result was -310.", "Result (310)"),
        ("It got 3 stars.", "Rating: 3/5"),
        ("First, ask a third party: one of them has a second key.", "Ask."),
    ],
)
def test_numbers_that_a_reader_would_find_in_the_source(statement, source):
    assert unmatched_numbers(statement, source) == []


@pytest.mark.parametrize(
    ("statement", "source", "unmatched"),
    [
        ("Store at 20 degrees.", "Store at -20 degrees.", ["20 degrees"]),
        ("Store at −20 °C.", "Store at 20 °C.", ["−20 °C"]),
        ("It cost $25 million.", "It cost $25 billion.", ["$25 million"]),
        ("It cost $25 million.", "It cost $25.", ["$25 million"]),
        ("It cost $25.", "It cost $25 million.", ["$25"]),
        ("It cost $25 billion.", "(in millions) Cost 25", ["$25 billion"]),
        ("The fee is 15%.", "The fee is $15.", ["15%"]),
        ("Wait fifteen weeks.", "Wait 15 days.", ["fifteen weeks"]),
        ("Es sind 2,5 Tage.", "Es sind 25 Tage.", ["2,5 Tage"]),
        ("About 6 billion.", "4,870 million", ["6 billion"]),
        ("More than 100 came.", "More than 105 came.", ["100"]),
        ("It opens at 9 pm.", "Hours: 9:0-17:30", ["9 pm"]),
        ("Due on June 18, 2021.", "Due on 18 May 2021.", ["June 18, 2021"]),
        ("Due in May 2020.", "Due in May 2021, as agreed in June 2020.", ["May 2020"]),
        ("Take it twice.", "Take it three times.", ["twice"]),
        ("4 rooms, 6 beds and 9 desks", "6 beds", ["4", "9"]),
    ],
)
def test_changed_numbers_are_named_as_written(statement, source, unmatched):
    assert unmatched_numbers(statement, source) == unmatched
