import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rageval.text.phrases import canonical, mentions
from pytest_rageval.text.quantities import unmatched_numbers

# The spellings in a row are one value, and no two rows are.
EQUAL = [
    ["-7", "−7", "–7", "minus seven", "negative 7", "负七", "－７", "—7", "➖7"],
    ["-12 °C", "−12℃", "minus 12 degrees Celsius", "零下12摄氏度"],
    ["12 °C", "12°C", "twelve degrees Celsius"],
    ["12 °F", "12 degrees Fahrenheit"],
    ["4200 Euro", "4.200 Euro", "€4,200", "EUR 4'200.00", "4\u202f200 €", "4 200,00 €", "€4.2k"],
    ["$4,200", "4200 dollars", "USD 4200", "US$4,200", "4200美元"],
    ["-$60", "$-60", "minus 60 dollars", "$(60)"],
    ["1234567.5", "1,234,567.50", "1.234.567,5", "12,34,567.5", "1'234'567.5"],
    ["$3.18 billion", "$3,180 million", "$3.18bn", "$3180M", "3,18 Mrd. USD", "31.8亿美元"],
    ["$3.18 million", "$3.18m", "3,18 Mio. $", "318万美元"],
    ["35000", "3万5000", "3만 5천", "三万五", "3.5萬", "thirty-five thousand", "35K"],
    ["1.5 million", "1,500,000", "1 500 000", "150万", "one point five million", "+1.5M"],
    ["2.5 hours", "two and a half hours", "两个半小时", "150 minutes"],
    ["$0.50", "50 cents"],
    ["¥800", "800元"],
    ["45%", "45 percent", "45 per cent", "百分之四十五", "45 Prozent", "４５％", "45\u00a0%"],
    ["8.5 km", "8,5 Kilometer", "8.5 kilometres", "8.5km", "8½ km", "eight and a half km"],
    ["3/4", "¾", "three quarters", "0.75", ".75", "四分之三"],
    ["6-9 days", "6–9 days", "six to nine days", "6 - 9 days", "6至9天"],
    ["14 days", "vierzehn Tage", "14-day", "two weeks", "十四天"],
    ["23rd", "twenty-third"],
    [
        *("March 24, 2021", "24 March 2021", "2021-03-24", "3/24/2021", "24/03/2021", "24.03.2021"),
        *("Mar. 24th, 2021", "24th of March, 2021", "24. März 2021", "24 de marzo de 2021"),
        *("2021年3月24日", "二〇二一年三月二十四日", "2021년 3월 24일", "24-Mar-2021"),
    ],
    ["April 24, 2021", "2021/4/24"],
    ["8:15 pm", "20:15", "8.15 p.m.", "20.15 Uhr", "20h15", "晚上8点15分", "午後8時15分"],
    ["8:15 am", "08:15", "上午八点十五分"],
]


@pytest.mark.parametrize("spellings", EQUAL, ids=lambda spellings: spellings[0])
def test_a_value_matches_in_every_spelling_and_no_other_value_does(spellings):
    others = [row[0] for row in EQUAL if row is not spellings]
    for written in spellings:
        text = f"We were told {written}, as before."
        assert [phrase for phrase in spellings if not mentions(text, phrase)] == []
        assert [phrase for phrase in others if mentions(text, phrase)] == []
        assert [phrase for phrase in spellings if unmatched_numbers(phrase, text)] == []


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("10", "It takes 5-10 days."),
        ("10%", "5%-10%"),
        ("10岁", "5岁-10岁"),
        ("19", "COVID-19"),
        ("5 days", "Leave:\n- 5 days"),
        ("5 days", "It is short—5 days."),
        ("5", "10 minus 5"),
        ("3", "plus or minus 3"),
        ("4870", "Sales were $4,870 million."),
        ("$4870.00", "Sales were $4,870 million."),
        ("6.2", "Sales were $6.2 billion."),
        ("sign-on", "Use single sign\u2011on."),
        ("2021", "on 2021-03-24"),
        ("March", "on 24 March 2021"),
        ("March 2021", "on March 24, 2021"),
        ("March 24", "on 24.03.2021"),
        ("9:30", "at 9:30 pm"),
        ("18 degrees", "18 °C"),
        ("1.234", "Es sind 1234 Plätze."),
        ("1234", "Es sind 1.234 Plätze."),
        ("1.234", "The ratio is 1.234."),
        ("4.5%", "the 4.500% notes"),
        ("2", "steps 1,2,3"),
        ("5", "得分为3，5人通过"),
        ("3", "rated 3/5"),
        ("1.2.3", "version 1.2.3"),
        ("¥800", "800円"),
        ("7b", "the 7B model"),
        ("-1234", "Net income (1,234) Tax 80"),
        ("(1,234)", "Net income (1,234) Tax 80"),
        ("(1,234)", "Net income was -1,234."),
        ("-4.5%", "Growth (4.5)%"),
        ("-$1.2 billion", "It was $(1,200) million."),
        ("4.5%", "Nine people (4.5%) left."),
        ("$500", "The fee ($500) is due."),
        ("555", "Call us at (555) 010-0199."),
        ("9am-5pm", "from 9:00 to 17:00"),
        ("24", "two dozen"),
        ("0.25%", "25 basis points"),
        ("3", "the 3rd season"),
        ("5 may", "Up to 5 may attend."),
    ],
)
def test_found(phrase, text):
    assert mentions(text, phrase)


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("8", "It is -8 outside."),
        ("8度", "气温为-8度"),
        ("8度", "零下八度"),
        ("8 degrees", "8 degrees below zero"),
        ("$8", "a result of -$8"),
        ("-10", "5-10"),
        ("2 Euro", "Es kostet 2.000 Euro."),
        ("500 euros", "1 500 euros"),
        ("5 Stunden", "Es dauert 1,5 Stunden."),
        ("15 Stunden", "Es dauert 1,5 Stunden."),
        ("1234", "The ratio is 1.234."),
        ("$25", "$25 million"),
        ("$25", "$25M"),
        ("two", "two hundred"),
        ("7", "agent 007"),
        ("1.2", "version 1.2.3"),
        ("800 yen", "800 yuan"),
        ("June 5, 2021", "05/06/2021"),
        ("1,234", "Net income was (1,234)."),
        ("$310", "Result $(310)"),
        ("-2018", "The film (2018)"),
        ("-1", "The steps are: (1) ask"),
        ("5", "5 million"),
        ("15%", "15 percentage points"),
        ("14", "two weeks"),
        ("1", "At first, ask."),
        ("second", "2 people"),
        ("3 days", "on the third day"),
        ("1 year", "15 days a year"),
        ("2", "two-thirds"),
        ("2", "two point five"),
        ("20", "the twenty-first"),
        ("30", "at 9:30"),
        ("", "anything"),
    ],
)
def test_not_found(phrase, text):
    assert not mentions(text, phrase)


def test_equal_values_have_one_canonical_form():
    assert canonical("€4,200.00") == canonical("4.200 Euro") != canonical("4,20 Euro")
    assert canonical("2021-03-24") == canonical("24 March 2021.")
    assert canonical("Unknown") == "unknown"
    assert canonical(" ") == ""


def spellings(cents):
    english = f"{abs(cents) / 100:,.2f}"
    figures = [
        english,
        english.replace(",", ""),
        english.replace(",", "'"),
        english.translate(str.maketrans(",.", ".,")),
        english.translate(str.maketrans(",.", "\u202f,")),
        english.translate(str.maketrans("0123456789,.", "０１２３４５６７８９，．")),
    ]
    signs = ["-", "−", "minus "] if cents < 0 else [""]
    forms = ["{}€{}", "{}{} €", "EUR {}{}", "{}{} euros"]
    return st.builds(str.format, *map(st.sampled_from, (forms, signs, figures)))


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.integers(-(10**11), 10**11).filter(bool), st.data())
def test_any_sum_matches_in_every_spelling_and_a_changed_one_does_not(cents, data):
    text = f"The balance is {data.draw(spellings(cents))} today."
    same = data.draw(spellings(cents))
    assert mentions(text, same)
    assert unmatched_numbers(same, text) == []
    for other in (-cents, cents * 10, cents * 1000, cents + 1):
        changed = data.draw(spellings(other))
        assert not mentions(text, changed)
        assert unmatched_numbers(changed, text) == [changed]


PIECES = [
    *"零一两五十百千万亿点年月日分半之30.,/:-' ()$%½²٣，İſ만조mk",
    *("百分之", "下午", "one ", "million ", "a ", "half ", "third ", "May ", "2021", "pm", "mio."),
    *("point ", "and a half ", "dozen ", "个半", "th"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_jumble_agrees_with_itself(text):
    assert mentions(f"x {text} x", f"x {text} x")
    assert unmatched_numbers(text, text) == []


@pytest.mark.parametrize("piece", ["1", "0", "1,", "1.", " 000", "-", " ", "一", "1万", "May 1 "])
def test_a_long_run_hides_nothing_after_it(piece):
    text = f"1.{piece * (5000 // len(piece))} and 7 km"
    assert mentions(text, "7 km")
    assert unmatched_numbers("7 km", text) == []
