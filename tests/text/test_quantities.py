import pytest

from pytest_rageval.text.quantities import unmatched_numbers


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
        ("The result was $310.", "The result was $(310).", ["$310"]),
        ("The result was $(310).", "The result was $310.", ["$(310)"]),
        ("4 rooms, 6 beds and 9 desks", "6 beds", ["4", "9"]),
    ],
)
def test_changed_numbers_are_named_as_written(statement, source, unmatched):
    assert unmatched_numbers(statement, source) == unmatched
