import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rageval.text.claims import split_claims
from pytest_rageval.text.sentences import sentence_spans, split_sentences

TRICKY = st.text(' \n\r.。!?:;,，*#|-1aA中"[]()') | st.text()


@pytest.mark.parametrize(
    "sentences",
    [
        ["It costs $3.50 a day.", "Is that much?", "No!"],
        ["Dr. Seuss read J. K. Rowling, e.g. at No. 5 St. John Street.", "They talked."],
        ["She moved to the U.S.", "He joined the U.S. Army."],
        ["Use 2 lb. of flour, salt, etc. and stir.", "See example.com/a.html for more."],
        ['He said "Go."', "She left.[1]", "It rained. [2]", "The end."],
        ["年假为15.5天。", "他说：“可以结转。”", "真的吗？", "是！"],
        ["leave is granted.", "sick days are separate."],
    ],
)
def test_sentences_on_one_line(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_headings_items_rows_and_fields_stand_alone():
    lines = ["# Leave", "1. Ask first.", "2) Wait", "- Go", "| a | b |", "一、年假", "days: 15"]
    assert split_sentences("\n".join(lines)) == lines


def test_a_wrapped_line_goes_on():
    wrapped = "Employees who joined before the first of March receive their\nfull allowance."
    assert split_sentences(f"{wrapped}\n\nOthers wait") == [wrapped, "Others wait"]


@settings(derandomize=True, database=None)
@given(TRICKY)
def test_no_text_is_lost_or_repeated(text):
    kept = "".join(text[start:end] for start, end in sentence_spans(text))
    assert "".join(kept.split()) == "".join(text.split())


@pytest.mark.parametrize(
    "answer", ["15 days", "308", "308.", "No.", "是", "Yes", "days: 15", "42%"]
)
def test_a_short_answer_is_a_claim(answer):
    assert split_claims(answer) == [answer]


@pytest.mark.parametrize(
    "answer",
    [
        "",
        " ... ",
        "Great question! Hope this helps. Let me know if you have any other questions.",
        "您好！希望对您有帮助。如果还有其他问题，请随时提问。",
        "I'm sorry, I don't know. Please ask your manager.",
    ],
)
def test_manners_and_refusals_are_no_claims(answer):
    assert split_claims(answer) == []


@pytest.mark.parametrize(
    ("answer", "claims"),
    [
        (
            "Sure! The rules:\n\n1. **Ask** first [1].\n2. Wait (Passage 2).\nSource: a.md",
            ["Ask first.", "Wait."],
        ),
        ("According to the provided documents, leave is paid.", ["leave is paid."]),
        ("根据提供的资料，年假为15天【1】。此外，可以结转。", ["年假为15天。", "可以结转。"]),
        ("See [the portal](https://example.com/a).", ["See the portal."]),
        (
            "You get 99 days, as follows:\n- in summer",
            ["You get 99 days", "in summer"],
        ),
        ("# Leave is unlimited", ["Leave is unlimited"]),
        ("Thanks to the merger, pay doubled.", ["Thanks to the merger, pay doubled."]),
    ],
)
def test_claims_are_what_is_stated(answer, claims):
    assert split_claims(answer) == claims
