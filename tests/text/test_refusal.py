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
"""


@pytest.mark.parametrize("answer", REFUSALS.strip().splitlines())
def test_a_refusal_is_recognised(answer):
    assert is_refusal(answer)


@pytest.mark.parametrize("answer", [*ANSWERS.strip().splitlines(), ""])
def test_an_answer_is_not_a_refusal(answer):
    assert not is_refusal(answer)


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
        right = [is_refusal(r["answer"]) == label for r in rows if r["labels"]["refusal"] == label]
        assert sum(right) / len(right) >= 0.93
