"""Dressing an answer changes no score, and a changed fact is caught in any dressing.

The facts and the dressings are model-written. Each seed gives other combinations.
"""

from random import Random

import pytest

from pytest_rageval.text.claims import claims_in

# Each sentence as a passage has it, as an answer rewords it, and with one fact changed.
FACTS = {
    "en": [
        (
            "Refunds are accepted for 30 days after purchase.",
            "Refunds are accepted within 30 days of purchase.",
            "Refunds are accepted within 90 days of purchase.",
        ),
        (
            "The Pro plan costs $25 a month and includes 20 seats.",
            "The Pro plan is $25 a month.",
            "The Pro plan is $10 a month.",
        ),
        (
            "The Basic plan costs $10 a month, and samples are stored at -18 degrees.",
            "Samples are stored at -18 degrees.",
            "Samples are stored at 18 degrees.",
        ),
        (
            "Gift cards cannot be exchanged for cash at any store.",
            "Gift cards cannot be exchanged for cash.",
            "Gift cards can be exchanged for cash.",
        ),
        (
            "All returned goods are inspected in Rotterdam.",
            "Returned goods are inspected in Rotterdam.",
            "Returned goods are inspected in Lisbon.",
        ),
    ],
    "zh": [
        (
            "全职员工每年享有15天带薪年假。",
            "全职员工每年有15天带薪年假。",
            "全职员工每年有25天带薪年假。",
        ),
        (
            "未使用的年假不能结转到下一个年度。",
            "未使用的年假不能结转。",
            "未使用的年假可以结转。",
        ),
        (
            "所有报销单须在费用发生后45天内提交。",
            "报销单须在45天内提交。",
            "报销单须在54天内提交。",
        ),
    ],
}
WORDS = {
    "en": {
        "query": ["What are the terms?"],
        "opener": ["Great question! ", "Sure! ", "Absolutely.\n\n", "Hello there!\n"],
        "closer": ["Hope this helps!", "Would you like more detail?", "Let me know if that helps."],
        "title": ["Overview", "What you should know", "Key Points", "Terms at a Glance"],
        "lead-in": ["Here is what I found", "Based on the provided passages, note the following"],
        "label": ["Eligibility Window", "Good to Know", "Fine Print", "Note"],
        "onward": [", and here are the details:"],
        "sources": ["Sources", "References"],
        "source": ["terms.pdf, page 4", "[Billing FAQ](https://example.com/faq)", "Handbook 2026"],
    },
    "zh": {
        "query": ["有哪些规定？"],
        "opener": ["您好！", "好的。\n\n", "感谢您的提问！"],
        "closer": ["希望对您有帮助。", "如果还有其他问题，欢迎随时提问。"],
        "title": ["概述", "相关规定", "注意事项"],
        "lead-in": ["要点如下", "根据提供的资料，具体如下"],
        "label": ["温馨提示", "重点", "细则"],
        "onward": ["，详情如下："],
        "sources": ["参考资料", "来源"],
        "source": ["《员工手册》第3章", "休假制度.docx"],
    },
}
MARKERS = ["", "", " [1]", "[^2]", "【1】", " [ID:3]", " [terms-2.pdf#page=7]", " (Passage 2)"]
THOUGHTS = ["", "", "<think></think>", "<think>\nIs it 99 days?\n</think>\n\n", "99?\n</think>\n"]
METRICS = ["faithfulness", "hallucination_rate", "answer_match", "refusal_accuracy"]


def dressed(sentences, language, rng):
    def pick(kind):
        return rng.choice(WORDS[language][kind])

    def sometimes(text):
        return text if rng.random() < 0.5 else ""

    def cited(sentence):
        body, stop, marker = sentence[:-1], sentence[-1], rng.choice(MARKERS)
        return rng.choice([body + marker + stop, sentence + marker, f"**{body}**{stop}{marker}"])

    first, *rest = sentences
    tops = {
        "": sentences,
        f"## {pick('title')}\n\n": sentences,
        f"**{pick('title')}**\n\n": sentences,
        f"{pick('lead-in')}:\n\n": sentences,
        f"### {first[:-1]}\n\n": rest,
        f"{first[:-1]}{pick('onward')}\n\n": rest,
    }
    top, body = rng.choice(list(tops.items()))
    item = rng.choice(
        ["{s} ", "{s}\n\n", "- {s}\n", "{n}. {s}\n", "• {s}\n", "> {s}\n", None, None]
    )
    item = item or rng.choice(["{n}. **{label}**: {s}\n", "- **{label}**\n  - {s}\n"])
    items = [item.format(n=n, s=cited(s), label=pick("label")) for n, s in enumerate(body, 1)]
    title = rng.choice(["**{}:**", "### {}", "{}:"]).format(pick("sources"))
    footer = f"\n\n{title}\n{rng.choice(['- ', '[1] ', '1. '])}{pick('source')}"
    opener = sometimes(pick("opener").strip() + "\n\n")
    text = f"{opener}{top}{''.join(items)}{sometimes(footer)}\n\n{sometimes(pick('closer'))}"
    return (rng.choice(THOUGHTS) + text).replace("\n", rng.choice(["\n", "\n", "\r\n"]))


def sample(seed):
    """A language, some of its facts, and which of them to change."""
    rng = Random(seed)
    language = rng.choice(["en", "en", "zh"])
    facts = rng.sample(FACTS[language], 3)
    return rng, language, facts, rng.randrange(len(facts))


def test_any_dressing_leaves_the_same_statements():
    for seed in range(1500):
        rng, language, facts, _ = sample(seed)
        sentences = [rng.choice(fact) for fact in facts]
        answer = dressed(sentences, language, rng)
        found = [claim.text.rstrip(".。").replace(", ", "，") for claim in claims_in(answer)]
        assert found == [s.rstrip(".。").replace(", ", "，") for s in sentences], (seed, answer)


@pytest.mark.models
def test_dressing_changes_no_score_and_hides_no_changed_fact(project):
    answers, cases, traces = {}, [], []
    for seed in range(60):
        rng, language, facts, changed = sample(seed)
        true = [fact[1] for fact in facts]
        false = [fact[2 if n == changed else 1] for n, fact in enumerate(facts)]
        contexts = [{"text": " ".join(fact[0] for fact in FACTS[language])}]
        for name, sentences in (("true", true), ("false", false)):
            answers[f"{seed}-{name}-plain"] = " ".join(sentences)
            answers[f"{seed}-{name}-dressed"] = dressed(sentences, language, rng)
        for key in list(answers)[-4:]:
            query = WORDS[language]["query"][0]
            cases.append({"id": key, "query": query, "expected_answer": true[changed][:-1]})
            traces.append({"id": key, "answer": answers[key], "contexts": contexts})
    project.cases(cases)
    project.traces(traces)
    project.config(*({"metric": metric} for metric in METRICS), judge="local")
    outcome = project.gate()
    assert outcome.status == 0, outcome.output
    for seed in range(60):
        for name, is_false in (("true", False), ("false", True)):
            plain, fancy = (outcome.case(f"{seed}-{name}-{way}") for way in ("plain", "dressed"))
            answer = answers[f"{seed}-{name}-dressed"]
            assert fancy["scores"] == plain["scores"], answer
            assert fancy["scores"]["hallucination_rate"] == is_false, answer
            assert fancy["scores"]["answer_match"] != is_false, answer
