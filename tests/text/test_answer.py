"""The parts of an answer. The examples are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rageval.text.answer import parse_answer

FACT = "Staff get 15 days of leave."


def stated(raw):
    return [statement.text for statement in parse_answer(raw).statements]


def under(raw):
    return [(*s.context, s.text) for s in parse_answer(raw).statements]


@pytest.mark.parametrize(
    "raw",
    [
        f"<think>Maybe 10 days.</think>{FACT}",
        f"<think>\n\n</think>\n\n{FACT}",
        f"Maybe 10 days, or `more.\n</think>\n{FACT}",
        f"<THINKING>Maybe 10.</THINKING>\n<answer>{FACT}</answer>",
        f"<think>One.</think>\n{FACT}\n<think>But maybe 10",
        f"<think>Maybe 10.</think>{FACT}</think>",
        f"[THINK]Maybe 10.[/THINK]{FACT}",
        f"Thought: maybe 10.\nFinal Answer: {FACT}",
        f"◁think▷Maybe 10.◁/think▷{FACT}",
        f"<|channel|>analysis<|message|>10?<|end|><|channel|>final<|message|>{FACT}",
        f'<details type="reasoning">\n<summary>Done</summary>\n> 10\n</details>\n{FACT}',
        f"Thinking...\nMaybe 10.\n...done thinking.\n\n{FACT}",
    ],
)
def test_reasoning_is_set_aside(raw):
    answer = parse_answer(raw)
    assert stated(raw) == [FACT]
    assert answer.reasoning
    assert "10" not in answer.shown + answer.text + answer.plain


@pytest.mark.parametrize(
    "raw",
    [
        "Qwen ends with `</think>` and then answers.",
        "Qwen opens with a <think> tag.",
        "It is 90. The tag </think> ends it.",
        '{"tag": "<reasoning>a</reasoning>"}',
    ],
)
def test_a_tag_that_is_talked_about_is_text(raw):
    assert parse_answer(raw).shown == raw


def test_reasoning_that_was_cut_off_is_no_answer():
    assert parse_answer("<think>It could be 15 days, but").shown == ""


@pytest.mark.parametrize(
    "marker",
    [
        *("[1]", "[1, 2]", "[1-3]", "[1][2]", "[^1]", "[^note]", "[[2]]", "[^3^]", "\\[1\\]"),
        *("【3】", "【4:0†source】", "［1］", "[ID:3]", "[doc2]", "[Source 1]", "[[citation:4]]"),
        *("[cite: 12, 14]", "[leave-2026#chunk_0]", "##2$$", "%[1]%", "<sup>[2]</sup>"),
        *("[Staff_Handbook-3.pdf#page=4]", "[Staff Handbook.pdf, p. 4]", "[Staff Handbook]"),
        *("[1](https://example.com/a_(b))", "[[1]](https://example.com)", "[6a1f](CITE)"),
        *("([example.com](https://example.com/a))", "[source](https://example.com)"),
        *("(Passage 2)", "(see documents 1 and 3)", "(Source: HR wiki)", "(handbook.pdf, page 9)"),
        *("(Okafor et al., 2021)", "（来源：员工手册）", "（见文档2）", "[Data: Reports (2, 7)]"),
    ],
)
@pytest.mark.parametrize("shape", ["Staff get 15 days of leave {}.", FACT + " {}", FACT + "{}"])
def test_a_citation_is_taken_off_its_statement(marker, shape):
    answer = parse_answer(f"{shape.format(marker)} It is paid.")
    first, second = answer.statements
    assert (first.text, "".join(first.citations), second.citations) == (FACT, marker, ())
    assert answer.text == answer.plain == f"{FACT} It is paid."


@pytest.mark.parametrize(
    "raw",
    [
        "Leave is long (15 days).",
        "Leave is long [it lasts 90 days].",
        "Leave is long (source: it is 90 days).",
        "The range is [1, 5].",
        "The room has 20 m² of floor.",
        "It began in [2019].",
        "Press [Enter] to go on.",
        "Click [Save Changes].",
        "The shape will be [3, 24, 24].",
        "Leave is long (unpaid for students, section 4).",
        "Leave is long (Source: a.pdf, which also waives the fee).",
        "试用期【6】个月。",
        "错误码【404】表示未找到。",
    ],
)
def test_other_brackets_stay(raw):
    assert stated(raw) == [raw]


def test_code_has_no_markers_or_sentences():
    raw = "Read `items[1]` first. Then run:\n\n```sh\n# Sources:\nls [1]. Go\n```"
    assert under(raw) == [("Read items[1] first.",), ("Then run", "# Sources:\nls [1]. Go")]


@pytest.mark.parametrize(
    "footer",
    [
        "\n\n**Sources:**\n[1] Billing FAQ — https://example.com/faq\n[2] Pricing Guide, page 4",
        "\n\nSources:\n- handbook.pdf, page 12\n- leave-policy-2026.docx",
        "\n\n---\n### References\n\n1. [How Leave Is Earned](https://example.com)\n2. FAQ 7",
        " Source: Staff Handbook 2026, p. 3.",
        "\n\n[^1]: handbook.pdf",
        "\n\n[1]: https://example.com/leave",
        "\n\n📚 *Sources*: handbook.pdf (score: 0.87)",
        "\n\n## Sources\n\n| File | Page |\n|---|---|\n| handbook.pdf | 12 |",
        "\n\nRelated documents:\n- a.pdf - describes how leave is earned and booked",
        "\n\nSources:\n- [Leave is easy with us](https://example.com)",
        "\n\n参考依据：\n1. 技术支持手册",
        "\n\n参考资料：\n1. 《员工手册》第 3 章\n2. 休假制度.docx",
    ],
)
def test_a_list_of_sources_is_set_aside(footer):
    answer = parse_answer(FACT + footer)
    assert stated(FACT + footer) == [FACT]
    assert answer.sources
    assert answer.text == answer.plain == FACT


@pytest.mark.parametrize(
    ("raw", "fact"),
    [
        ("## Refunds are accepted for 90 days\n\n{}", "Refunds are accepted for 90 days"),
        ("## Refunds Within 90 Days\n\n{}", "Refunds Within 90 Days"),
        ("**Leave never expires**\n\n{}", "Leave never expires"),
        ("# The Pro plan includes phone support\n{}", "The Pro plan includes phone support"),
        ("Leave is unlimited, and here is how:\n\n- {}", "Leave is unlimited"),
        ("- **Parking is free**: {}", "Parking is free"),
        ("{}\n\nSources:\n- Interns get 90 days of leave", "Interns get 90 days of leave"),
        ("{}\n\n[^1]: Leave is unpaid.", "Leave is unpaid."),
        ("{}\n\n### Sources\n- a.pdf\n\nParking costs extra.", "Parking costs extra."),
        ("{} Let me know if you want the 90 days.", "Let me know if you want the 90 days."),
        ("{}\n\n**Unlimited parking**", "Unlimited parking"),
        ("## Free shipping worldwide\n\n{}", "Free shipping worldwide"),
        ("## Acme acquired Globex in 2021\n\n{}", "Acme acquired Globex in 2021"),
        ("The CEO must approve it using these steps:\n1. {}", "The CEO must approve it"),
        ("{}\n\n## Learn more\n\nAcme ships worldwide.", "Acme ships worldwide."),
        ("{}\n\nSource: a.pdf\n\n- Gym passes", "Gym passes"),
        ("{} Sources: a.pdf. Shipping costs 15 EUR.", "Shipping costs 15 EUR."),
        ("{}\n\n[2] Acme ships to Mars.", "Acme ships to Mars."),
        ("{}\nReference: ABX123", "ABX123"),
        ("{}\n- **Source:** Lake Victoria", "Lake Victoria"),
        ("{}\n\n相关文件：\n- 发票", "发票"),
        ("{} Feel free to ask for cash.", "Feel free to ask for cash."),
        ("{} Did you know that shipping is free?", "shipping is free?"),
        ("## 年假可以无限结转\n\n{}", "年假可以无限结转"),
        ("退款期限为九十天，步骤如下：\n- {}", "退款期限为九十天"),
    ],
)
def test_a_fact_is_a_statement_wherever_it_stands(raw, fact):
    assert sorted(stated(raw.format(FACT))) == sorted([FACT, fact])


@pytest.mark.parametrize(
    "title",
    [
        *("## Annual leave", "## How leave is earned", "**What you will need**", "## Step 2"),
        *("# Leave Policy 2026", "### 2. Key points", "Here are the 3 steps:", "**Answer:**"),
        *("To ask for leave, follow these steps:", "## Setting up Windows 11", "## 申请所需材料"),
        *("Here are 3 key facts:", "Here's how the 2 plans compare:", "一、基本概况"),
        *("Good news!", "If you'd like, I can draft the email for you.", "Just let me know!"),
        *("If you have any other questions about leave, feel free to ask.", "Can I get 60 days?"),
        *(
            "如需进一步了解，请告诉我。",
            "如果你愿意，我可以帮你整理一份申请模板。",
            "## 技术支持服务",
        ),
        *("根据资料，要点如下：", "Great question! Absolutely."),
    ],
)
def test_a_title_that_states_nothing_is_no_statement(title):
    assert stated(f"{title}\n\n{FACT}") == [FACT]


@pytest.mark.parametrize(
    "raw",
    [
        "**Basic**\n- $10\n- 5 seats\n\n**Pro**\n- $25",
        "## Basic\n\n$10\n\n5 seats\n\n## Pro\n\n$25",
        "- Basic\n  - $10\n  - 5 seats\n- Pro\n  - $25",
        "1. **Basic**:\n- $10\n- 5 seats\n2. **Pro**:\n- $25",
        "Basic:\r\n• $10\r\n• 5 seats\r\nPro:\r\n• $25",
        "> **Basic:** $10\n>  - 5 seats\n>\n> **Pro** – $25",
        "Basic\n$10\n5 seats\n\nPro\n$25",
        "## 1. Basic\n- $10\n- 5 seats\n## 2. Pro\n- $25",
        '{"confidence": 0.9, "Basic": ["$10", "5 seats"], "Pro": "$25", "sources": ["prices.pdf"]}',
        "```markdown\n**Basic**\n- $10\n- 5 seats\n\n**Pro**\n- $25\n```",
    ],
)
def test_a_statement_knows_what_it_stands_under(raw):
    assert under(raw) == [("Basic", "$10"), ("Basic", "5 seats"), ("Pro", "$25")]


def test_a_row_with_its_headers_is_a_statement():
    raw = "|#|Plan|Price|Phone|\n|-|-|-|-|\n| 1 | **Basic** | $10 [2] | ❌ |\n| 2 | Pro | - | ✅ |"
    assert stated(raw) == ["Plan: Basic; Price: $10; Phone: no", "Plan: Pro; Phone: yes"]
    assert parse_answer(raw).statements[0].citations == ("[2]",)


def test_a_row_keeps_its_subject_and_drops_its_source():
    raw = "|Step|Days|Source|\n|-|-|-|\n| Review | 2 | a.pdf, p. 3 |\n| | 5 | [1] |"
    assert stated(raw) == ["Step: Review; Days: 2", "Step: Review; Days: 5"]


def test_a_tick_or_a_cross_is_a_value():
    raw = "- ❌ Phone support\n- Email: ✅\n- ❌ Cards are not accepted."
    assert under(raw) == [("Phone support", "no"), ("Email", "yes"), ("Cards are not accepted.",)]


def test_each_object_in_a_json_list_keeps_its_name():
    raw = '{"plans": [{"name": "Basic", "price": 10}, {"name": "Pro", "price": 25}]}'
    assert under(raw) == [("plans", "Basic", "price", "10"), ("plans", "Pro", "price", "25")]


@pytest.mark.parametrize("raw", ["Sure! 30.", "30.\n\nSources: a.pdf", "30. Hope this helps!"])
def test_a_bare_number_outlasts_its_dressing(raw):
    assert parse_answer(raw).text == "30."


def test_an_answer_that_is_all_sources_is_read_as_an_answer():
    assert stated("Sources:\n- Oranges\n- Kiwis") == ["Oranges", "Kiwis"]


@pytest.mark.parametrize("raw", ["308.", "1.", "1999. It was a leap year.", "42. That is all."])
def test_a_number_that_is_the_answer_is_no_list_marker(raw):
    assert parse_answer(raw).plain == raw


def test_a_statement_keeps_its_place():
    raw = "<think>x</think>\r\n> 1. **One** is here [1].\r\n>    Two is here.\r\n\r\n三在这里。"
    places = [raw[slice(*statement.span)] for statement in parse_answer(raw).statements]
    assert places == ["**One** is here [1].", "Two is here.", "三在这里。"]


PIECES = st.sampled_from(
    [
        *(
            "<think>",
            "</think>",
            "```",
            "`",
            "**",
            "# ",
            "- ",
            "1. ",
            "> ",
            "|",
            "|-|-|",
            "\n",
            "\r",
        ),
        *(
            "[1]",
            "[",
            "]",
            "(",
            ")",
            "Sources:",
            ": ",
            "：",
            ". ",
            "。",
            "?",
            "<p>",
            "\0",
            " ",
            "\t",
        ),
        *("is", "15 days", "年假", "Thanks", "According to passage 1,", "✅", "{", "---", "\\"),
    ]
)


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(st.lists(PIECES, max_size=25).map("".join))
def test_any_text_parses_into_statements_within_it(raw):
    for statement in parse_answer(raw).statements:
        assert statement.text.strip()
        assert 0 <= statement.span[0] < statement.span[1] <= len(raw)
