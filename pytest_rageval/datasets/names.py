"""The names that other tools and people give to our fields."""

import re
from dataclasses import fields
from difflib import get_close_matches
from functools import lru_cache

from pytest_rageval.datasets.known_layouts import LAYOUTS
from pytest_rageval.model import EXTRAS, SET_BY_US, Case, Response
from pytest_rageval.text.normalize import fold

# What the system is asked. A case and a trace both hold these.
ASKED_FIELDS = frozenset({"id", "query", *EXTRAS})
CASE_FIELDS = frozenset(field.name for field in fields(Case)).difference(SET_BY_US)
# `context_ids` is a column of ids, alone or beside a column of texts.
RESPONSE_FIELDS = frozenset(field.name for field in fields(Response)) | {"context_ids", "error"}
FIELDS = CASE_FIELDS | RESPONSE_FIELDS
# Files and systems had these names for their own things before we gave them a meaning. So a value
# of another shape is no error, and a case keeps them in `meta`. A name that is close to one of the
# common words is no misspelling.
_COMMON_WORDS = frozenset({"usage", "citations", "steps", "session", "earlier_answers", "turns"})
ADDED_LATER = _COMMON_WORDS | {"required_tools", "forbidden_tools", "as_user", "user_rights"}

# Names whose meaning depends on the file: see `columns.py`.
ANY_ANSWER = "answer?"
ANY_CONTEXTS = "contexts?"
RESPONSE_PARTS = RESPONSE_FIELDS | {ANY_CONTEXTS}

# Before the bar, names that clearly mean the field. After it, names that yield to those.
# Names that only one tool uses are in its row of `LAYOUTS`, and rank between the two.
_NAMES = {
    "id": "case_id query_id question_id qid test_id 编号 用例编号 问题编号 用例id 问题id | 序号",
    "query": "question user_input user_query user_question 问题 提问 用户问题 测试问题 查询 問題"
    " | input q questions queries 输入 题目",
    "expected_answer": "ground_truth ground_truth_answer reference_answer expected_output truth"
    " expected_response gold_answer golden_answer correct_answer ideal_answer"
    " 标准答案 参考答案 期望答案 预期答案 正确答案 期望回答 预期回答 标准回答 標準答案"
    " | reference ground_truths expected ideal",
    "accepted_answers": "acceptable_answers alternative_answers 可接受答案 其他答案",
    "expected_evidence_ids": "evidence_ids reference_context_ids relevant_ids relevant_doc_ids"
    " expected_ids expected_doc_ids expected_chunk_ids gold_ids"
    " 证据id 证据编号 期望证据id 预期证据id 相关文档id | relevant_docs expected_docs 文档id",
    "expected_quotes": "reference_contexts ground_truth_contexts ground_truth_context"
    " expected_contexts 参考上下文 参考原文 原文引用 证据原文 | quotes 引文 原文",
    "forbidden_evidence_ids": "forbidden_ids 禁止证据id",
    "filters": "过滤条件 筛选条件 | filter",
    "should_refuse": "unanswerable is_impossible 应拒答 应该拒答 是否拒答"
    " 是否应拒答 是否应该拒答 | 拒答",
    "required_facts": "必含事实 必须包含 | 关键事实",
    "must_not_contain": "禁止包含 不得包含",
    "expected_fields": "期望字段",
    "rubric": "评分标准",
    "history": "chat_history conversation_history 对话历史 历史对话",
    "required_tools": "expected_tools",
    "tags": "标签 標籤 | tag category 类别 分类",
    "meta": "| metadata additional_metadata",
    "answer": "response actual_output actual_answer generated_answer model_answer 实际答案 实际回答"
    " 模型回答 系统回答 生成答案 | output output_text result prediction completion 输出",
    "contexts": "retrieved_contexts retrieval_context retrieved_passages retrieved_documents"
    " retrieved_docs source_documents source_nodes input_documents 检索上下文 检索结果 召回内容"
    " | retrieved passages documents docs chunks sources nodes hits results",
    "context_ids": "retrieved_context_ids retrieved_ids retrieved_doc_ids retrieved_chunk_ids"
    " 检索id 召回id",
    "recorded_at": "| timestamp",
    "error": "errors | error_message error_msg",
    ANY_ANSWER: "answer 答案 | answers 回答",
    ANY_CONTEXTS: "contexts 上下文 | context",
}

# How surely a name means a field: named in `columns:`, our own name, or as in the table above.
EXPLICIT, OWN, CLEAR, ONE_TOOL, VAGUE = range(5)

# These could hold ids or quotes, and what was expected or what came back.
_EVIDENCE = ("evidence", "expectedevidence", "docids", "chunkids", "证据", "期望证据")
_REMARK = re.compile(r"required|optional|必填|选填|可选")
_PARTS = re.compile(r"[a-z][a-z0-9 _-]*|[^\x00-\x7f【】]+(?:\s*id\b)?")


def normalized(name: str) -> str:
    """Drop case, width, spaces and punctuation, so `Expected Answer*` matches expected_answer."""
    return re.sub(r"[\W_]+", "", fold(name))


def _vocabulary() -> dict[str, tuple[str, int]]:
    words = {normalized(field): (field, OWN) for field in FIELDS}
    for field, names in _NAMES.items():
        for rank, group in zip((CLEAR, VAGUE), names.split("|"), strict=False):
            words |= {normalized(name): (field, rank) for name in group.split()}
    for layout in LAYOUTS:
        words |= {normalized(name): (field, ONE_TOOL) for name, field in layout.names.items()}
    return words


_WORDS = _vocabulary()


@lru_cache(maxsize=4096)
def meaning(name: str) -> tuple[str, int] | None:
    """Return the field that a column's name stands for, and how surely."""
    if len(name) > 100:
        return None
    if found := _WORDS.get(normalized(name)):
        return found
    parts = [normalized(part) for part in _PARTS.findall(_REMARK.sub("", fold(name)))]
    parts = [part for part in parts if part]
    # "Answer (expected)"
    if found := _WORDS.get("".join(reversed(parts))):
        return found
    if len(parts) != 2 or parts[0].isascii() == parts[1].isascii():
        return None
    # "query（问题）": either language will do, and the more definite one decides.
    meanings = [_WORDS[part] for part in parts if part in _WORDS]
    return min(meanings, key=lambda found: (found[0] not in FIELDS, found[1]), default=None)


def is_vague(name: str) -> bool:
    return (found := meaning(name)) is not None and found[1] == VAGUE


def is_error(name: object, *, vaguest: int = VAGUE) -> bool:
    found = meaning(name) if isinstance(name, str) else None
    return found is not None and found[0] == "error" and found[1] <= vaguest


@lru_cache(maxsize=4096)
def near_miss(name: str) -> str | None:
    """Return the field that an unknown name looks like a misspelling of."""
    word = normalized(name)
    if word in _EVIDENCE:
        return "expected_evidence_ids"
    if not 4 <= len(word) <= 40:
        return None
    sure = [
        known
        for known, (field, rank) in _WORDS.items()
        if rank != VAGUE and field not in _COMMON_WORDS
    ]
    # "question_type" and "query_by" are other things, not misspellings.
    alike = [known for known in sure if abs(len(known) - len(word)) <= 2]
    close = get_close_matches(word, alike, n=1, cutoff=0.8)
    return _WORDS[close[0]][0].rstrip("?") if close else None
