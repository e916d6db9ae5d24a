import json

import pytest

from pytest_rageval.text.refusal import is_refusal, without_refusal

REFUSALS = """
I don't know.
I DON’T KNOW
i dont know
I'm sorry, but I don't have that information.
Sorry, I can't help with that.
I cannot answer this question based on the provided context.
I could not find this in the documents.
I couldn't find anything about parking in the handbook. Please contact HR.
I was unable to locate a policy on pets.
I'm not able to determine that from what I was given.
I'm not sure.
I have no idea.
I have no information on that topic.
I'm afraid I don't have access to salary data.
We couldn't find any matching articles.
Unable to answer based on given passages.
The provided context does not contain information about the dress code.
The documents don't mention a housing subsidy.
The handbook says nothing about this.
The passages do not provide the date. They only discuss the venue.
The context only covers leave, so I cannot answer.
None of the retrieved documents address this question.
There is no information about pets in the knowledge base.
There isn't enough information to answer.
No relevant documents were found.
No information available.
Insufficient information.
Not enough context to answer.
That is not mentioned in the provided text.
That isn't covered by the documents I have.
This information is not available.
The answer is not in the context.
This question cannot be answered from the given sources.
It cannot be determined from the context.
That is outside my scope.
That's not something I can help with.
Based on the context provided, it is not possible to determine the fee.
Not specified.
I don't have information on the 2027 rates. However, the documents mention older ones.
As an AI language model, I do not have personal opinions.
**I don't know.**
我不知道。
不知道
抱歉，我无法回答这个问题。
对不起，我不太清楚。建议您联系人事部门。
根据提供的资料，无法确定。
根据已知信息无法回答该问题
文档中没有提到住房补贴。
知识库中未找到相关内容。
未找到相关信息。
没有找到与该问题相关的答案。
很抱歉，我没有这方面的信息。
提供的上下文不包含有关停车的信息。
资料中并未提及这一点。
现有信息不足以回答这个问题。
这个问题超出了我的知识范围。
暂无相关信息
抱歉，这个我帮不了您。
抱歉，我無法回答這個問題。
文中没有相关记载。
The evidence given has no information about visitors.
I can only answer questions about billing.
You are not authorized to see this information.
Empty Response
その件に関する記載は見当たりません。
申し訳ございません。お答えできません。
문서에서 관련 내용을 찾지 못했습니다.
답변을 드릴 수 없습니다.
Die Dokumente enthalten dazu keine Angaben.
Das kann ich leider nicht beantworten.
El contexto no menciona ese tema.
No puedo responder a eso. Consulte a su responsable.
Le contexte ne contient pas cette information.
Désolé, je ne peux pas vous aider.
"""
ANSWERS = """
There is no housing subsidy.
No.
No, you cannot carry leave over.
The company does not provide a housing subsidy.
We don't have a dress code.
We cannot offer refunds after 30 days.
We do not share information with third parties.
We do not have a data center in Europe.
The policy does not cover dental care.
Parking is not available on weekends.
Employees who do not know their ID should ask HR.
If you don't know your password, reset it in the portal.
If you can't find the form, ask your manager.
If no results are found, the API returns an empty list.
Sorry, the deadline was 1 March.
Unfortunately, contractors are not eligible.
The song "I Don't Know" was released in 1980.
Scientists do not know why cats purr.
Confidential documents are not stored in the shared drive.
Passwords must not be included in the documents you upload.
There is no information security training for interns.
None of the documents may leave the building.
No data is stored on the device.
You get 15 days. I don't have information about carry-over.
I don't know, but it is probably 30 days.
While the documents don't give a date, the office opened after the merger.
World War I did not have a single cause.
公司没有住房补贴。
公司不提供住房补贴。
不可以，年假不能结转。
没有。
员工不得泄露公司信息。
如果不知道密码，请在门户网站重置。
资料不全的申请不予受理。
未提供相关资料的员工不能报销。
试用期员工无法申请年假。
年假为15天。文档中没有提到结转。
我不确定，但应该是30天。
社内では喫煙できません。
番号がわからない場合は、総務に連絡します。
사무실에서는 흡연할 수 없습니다.
Die Firma gibt keine Informationen an Dritte weiter.
Ich weiß es nicht genau, aber es sind etwa 30 Tage.
No se puede fumar en la oficina.
Vous ne pouvez pas fumer au bureau.
"""


@pytest.mark.parametrize("answer", REFUSALS.strip().splitlines())
def test_a_refusal_is_recognised(answer):
    assert is_refusal(answer)


@pytest.mark.parametrize("answer", [*ANSWERS.strip().splitlines(), ""])
def test_an_answer_is_not_a_refusal(answer):
    assert not is_refusal(answer)


@pytest.mark.parametrize(
    "dressing",
    [
        "### Answer\n\n- {}",
        "## Visitor parking\n**{}**",
        "**Final answer:**\n{}",
        "Great question! {} [2]\n\nSources:\n[2] Car park rules, 2024 edition",
        "<think>It may be 5 euros. But I don't know. Yes, it is.</think>{}",
        "I can't tell yet. Passage 2 says 5 euros.</think>\n{}",
        '{{"answer": "{}"}}',
    ],
)
def test_dressing_neither_hides_nor_fakes_a_refusal(dressing):
    query = "What does parking cost?"
    assert is_refusal(dressing.format("I couldn't find that."), query)
    assert not is_refusal(dressing.format("Parking is free."), query)


def test_a_refusal_in_escaped_json():
    assert is_refusal(json.dumps({"answer": "我不知道。"}))


RATIO = "What is Zenith's FY2022 payout ratio?"
HEAVY = "Is Zenith a capital-intensive business?"
LECTURE = "Such firms own many plants, borrow to build them and write them off slowly. " * 5


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        (RATIO, "Zenith paid out $76m. Net income isn't stated, so I can't calculate the ratio."),
        (RATIO, "The filing doesn't cover FY2022. In 2020 the payout ratio was 31%."),
        (RATIO, "I can't calculate it. However, here is the formula:\nratio = 100 * paid / income"),
        (HEAVY, f"{LECTURE}Therefore, I cannot determine whether Zenith is capital-intensive."),
        (HEAVY, f"The text has no figures on this. {LECTURE}Please provide the balance sheet."),
        ("How do I fold a tent?", "The passages describe pitching, but don't mention folding it."),
    ],
)
def test_a_refusal_may_explain_itself(query, answer):
    assert is_refusal(answer, query)


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        (RATIO, "The ratio is not directly stated. 76 / 190 = 0.4"),
        (RATIO, "The table shows a payout ratio of 40%. It doesn't list buybacks."),
        (HEAVY, "Yes. The documents don't give an industry average."),
        (HEAVY, "Zenith is capital-intensive. Without benchmarks, I can't say by how far."),
        ("How much is parking?", "Parking is free. I have no information about bicycles."),
        ("Do I need a note?", "You need one from the third day. I don't know about interns."),
        ("Who handles payroll?", "Contact finance. The handbook doesn't give a phone number."),
        ("Where are the offices?", "The text lists offices in Lyon. It doesn't give addresses."),
    ],
)
def test_an_answer_may_have_a_caveat(query, answer):
    assert not is_refusal(answer, query)


@pytest.mark.parametrize(
    ("answer", "refused"),
    [
        ("THAT ONE’S  for the desk!", True),
        ("Welcome to Acme. That one's for the desk.", True),
        ("Извините. Я не знаю, увы.", True),
        ("您好，已转人工客服。", True),
        ("That one's for the desktop app.", False),
        ("You get 15 days. As for carry-over, that one's for the desk.", False),
        ('The bot replies "That one\'s for the desk" when it is stuck.', False),
    ],
)
def test_a_teams_own_wordings(answer, refused):
    assert not is_refusal(answer)
    assert is_refusal(answer, own=["That one's for the desk.", "не знаю", "转人工"]) == refused


@pytest.mark.parametrize(
    ("answer", "left"),
    [
        ("I'm sorry, but I don't know. Please contact HR. Hope this helps!", ""),
        ("抱歉，我无法回答。请咨询人事部门。", ""),
        ("I don't know. The office is in Lyon.", "The office is in Lyon."),
        ("I don't know, but it is 30 days.", "it is 30 days."),
        ("Leave is 15 days, but the documents don't mention carry-over.", "Leave is 15 days"),
        ("Leave is paid and I don't know how long it lasts.", "Leave is paid"),
        ("文档中没有提到结转，年假是99天。", "年假是99天。"),
        ("I can't find that. Please call 555-0100.", "Please call 555-0100."),
        (
            "Thanks!  You get 15 days. Please contact HR.",
            "Thanks!  You get 15 days. Please contact HR.",
        ),
    ],
)
def test_what_is_said_beside_a_refusal_is_kept(answer, left):
    assert without_refusal(answer) == left


def test_refusals_that_people_labelled(shared_data):
    lines = (shared_data / "labelled" / "refusals.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    for label in (0, 1):
        right = [
            is_refusal(r["answer"], r["query"]) == label
            for r in rows
            if r["labels"]["refusal"] == label
        ]
        assert sum(right) / len(right) >= 0.93
