"""Reading citations, and finding the passages that they name. No judge is needed."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from langchain_core.documents import Document
from pydantic import BaseModel

from pytest_rageval import evaluate, score
from pytest_rageval.datasets.codec import response_to_dict
from pytest_rageval.errors import NotMeasured
from pytest_rageval.metrics.citations import citations_of
from pytest_rageval.metrics.scoring import Scoring
from pytest_rageval.model import Citation

LEAVE, PRICE, DESK = "Staff get 15 days of leave", "Pro costs $25", "Desks are booked daily"
URL = "https://wiki.example.com/leave"
PASSAGES = [
    {
        "id": "leave-policy",
        "text": f"{LEAVE}. Apply at https://hr.example.com/form.",
        "doc_id": "docs/Staff Handbook.pdf",
        "meta": {"page": 4, "url": URL},
    },
    {"id": "c-22", "text": f"{PRICE}.", "doc_id": "pricing.md", "meta": {"title": "Pricing Guide"}},
    {
        "id": "c-23",
        "text": f"{DESK}. See desks.example.com.",
        "doc_id": "docs/Staff Handbook.pdf",
        "meta": {"page": 9},
    },
]
UNNAMED = [passage["text"] for passage in PASSAGES]
ANSWER = f"{LEAVE}. {PRICE}."


def responded(answer, contexts=PASSAGES, **fields):
    given = {"answer": answer, "contexts": contexts, **fields}
    return evaluate([{"query": "Why?"}], lambda _: given, ["citation_validity"]).results[0].response


def named(answer, contexts=PASSAGES, numbers="from_1", **fields):
    """The passages that each citation names, as in "0 1+2 -", where "-" is none."""
    cited = citations_of(responded(answer, contexts, **fields), Scoring(citation_numbers=numbers))
    return " ".join("+".join(map(str, each.passages)) or "-" for each in cited)


def validity(answer, contexts=PASSAGES, **fields):
    response = {"answer": answer, "contexts": contexts, **fields}
    return score("Why?", response, "citation_validity")["citation_validity"]


MARKERS = {
    " [1][7]": "0 -",
    " [0]": "-",
    " [250]": "-",
    " [1, 3]": "0 2",
    " [2-4]": "1 2 -",
    " [doc2]": "1",
    " (see Passages 1 and 3)": "0 2",
    "【2】[文档3]": "1 2",
    " [ID:0] ##1$$": "0 1",
    "<sup>2</sup>": "1",
    "²": "1",
    " [cite: 1, 2]": "0 1",
    "【4:0†pricing.md】": "1",
    " [c-22](CITE)": "1",
    " [c-22, c-29]": "1 -",
    " [leave-policy] [travel-policy]": "0 -",
    " [travel-policy]": "-",
    " [Staff Handbook.pdf]": "0+2",
    " [Staff Handbook.pdf#page=4]": "0",
    " (staff_handbook.pdf, p. 9)": "2",
    " [Staff Handbook.pdf#page=5]": "-",
    " [Handbook.pdf]": "-",
    " [Source: Pricing Guide; Staff Handbook.pdf, page 4]": "1 0",
    f" ([wiki]({URL}/?utm_source=chat))": "0",
    f" [2]({URL}-2023)": "-",
    " on [this form](https://hr.example.com/form)": "0",
    " at https://hr.example.com/for": "-",
    " at https://desks.example.com/": "2",
    " (Source: Passage 2 lists this)": "1",
    " [1, 250]": "0 -",
    " [S2] [#1]": "1 0",
    " [1, p. 4] [3, p. 4]": "0 -",
    " [Data: Sources (1, 2); Reports (7, +more)]": "0 1 -",
    " [c_22]": "1",
    " [pricing.pdf]": "-",
    " [Document 2: travel.md]": "-",
    " [`pricing.md`] (source: `travel.md`)": "1 -",
    " (Staff Handbook.pdf, pages 7, 9)": "2",
    " [pricing.md:4]": "1",
    " (Pricing Guide). Ask (Monday to Friday) or fly (Travel Policy)": "1 -",
    " (c-22), not (c-29)": "1 -",
    ", according to the Pricing Guide": "1",
    ", according to travel.md": "-",
    ", according to the IRS": "",
    f"。详见{URL}获取信息": "0",
    " at pay.example.net/login": "-",
    " per month [leave-policy]. Click [Save] [...]": "0",
    " in the range [0, 100], or it returns [404]": "",
    " in rows[0] and row_ids[7] (`settings.json`) of ASP.NET/Core": "",
    " [sic] (see step 2) `[2]` `https://localhost/x`": "",
}
ANSWERS = {
    f"According to Document 2, {PRICE}.": "1",
    "根据文档2，专业版每月25元。": "1",
    f"<think>Use [3].</think>{LEAVE} [1].": "0",
    f"{PRICE}[^a].\n\n[^a]: pricing.md": "1",
    f"{PRICE} [1].\n\nSources:\n1. Pricing Guide\n2. Made Up.pdf": "1 -",
    f"{PRICE} [1][2].\n\n**Sources:** [1] pricing.md": "1 -",
    f"{LEAVE} [1][2].\n\n[1]: https://wiki.example.com/pay\n[2]: {URL}": "- 0",
    f"{ANSWER}\n\n### References\n- [Leave]({URL})\n- Pricing Guide": "0 1",
    f"{ANSWER} Sources: pricing.md, travel.md": "1 -",
    f'{{"answer": "{PRICE}.", "sources": ["c-22"]}}': "1",
    f'{{"answer": "{PRICE}.", "source_ids": ["c-22", "c-29"]}}': "1 -",
    f'{{"answer": "{PRICE} [1].", "citations": [{{"id": 1, "file": "pricing.md"}}]}}': "1",
    '{"answer": "Free.", "citations": [{"source_id": 2, "quote": "Pro is free for all"}]}': "-",
    f'{{"answer": "{PRICE} [1].", "sources": {{"1": "c-22"}}, "citations": false}}': "1",
    '{"river": "Nile", "source": "Lake Victoria"}': "",
    f"{PRICE} [1].\r\n\r\nSources:\r\n1. `pricing.md`\r\n2. travel.md": "1 -",
    f"{PRICE} [1].\n\nSources:\n[1] pricing.md (page 1): {PRICE}.": "1",
    f'{PRICE} [1].\n\nSources:\n[1] travel.md: "{PRICE}"': "-",
    f"{PRICE} [2].\n\nSources:\n- pricing.md\n- Prices may rise by 5% a year.": "1",
    f"{PRICE} [2].\n\nSources: None": "1",
    "| Plan | Source |\n|-|-|\n| Pro | pricing.md |\n| Max | 3 |\n| C | Memo |\n| X |-|": "1 2 -",
    "| River | Source |\n|-|-|\n| Nile | Lake Victoria |": "",
    "| Booking | Reference |\n|-|-|\n| Hotel | 2 |": "",
    "根据《Pricing Guide》，专业版每月25元。根据《差旅制度》，可以报销。": "1 -",
}


def test_markers_links_and_lists_of_sources_are_resolved():
    assert {marker: named(f"{LEAVE}{marker}.") for marker in MARKERS} == MARKERS
    assert {answer: named(answer) for answer in ANSWERS} == ANSWERS


def test_each_marker_has_its_place_in_the_raw_answer():
    answer = f"<think>Hm.</think>\n- {LEAVE} [1].\n- {PRICE} [2, 3]."
    cited = citations_of(responded(answer), Scoring())
    assert [answer[slice(*each.span)] for each in cited] == ["[1]", "2", "3"]
    assert [each.marker for each in cited] == ["[1]", "[2]", "[3]"]


def test_what_a_number_names():
    with_ids = [{"id": name, "text": "Text."} for name in ("7", "1", "40")]
    assert named(f"{LEAVE} [1][40].", with_ids) == "0 2"
    assert named(f"{LEAVE} [1][2].", with_ids, "ids") == "1 -"
    assert named(f"{LEAVE} [0][3].", with_ids, "from_0") == "0 -"
    assert named(f"{LEAVE} [doc1][doc5].", [{"id": "doc5"}, {"id": "doc9"}]) == "- 0"
    assert named(f"{LEAVE} [1][5].", [f"Source 4:\n{PRICE}.", f"Source 5:\n{LEAVE}."]) == "- 1"


def test_ids_that_are_numbers_or_are_spelled_another_way():
    assert named(f"{LEAVE} [1043] [2077].", [{"id": "1042"}, {"id": "1043"}]) == "1 -"
    assert named(f"{LEAVE} [doc_1] [Document 7].", [{"id": "doc-7"}, {"id": "doc-1"}]) == "1 0"
    found = validity(f"{LEAVE} [0]. {PRICE} [1].", [{"id": 0}, {"id": 1}])
    assert found.claims[0].reason.endswith("set `citation_numbers: from_0`)")


def test_labels_inside_one_of_several_passages_do_not_move_the_others():
    assert named(f"{PRICE} [2][3].", ["[Note] One.\n[Tip] Two.", PRICE]) == "1 -"


def test_what_a_passage_only_speaks_of_is_not_cited():
    contexts = [{"text": "See leave.pdf, and read sys.argv[7].", "doc_id": "index.md"}]
    assert named(f"{LEAVE} [leave.pdf]. Read sys.argv[7].", contexts) == "-"


def test_a_long_list_of_numbers_is_read_at_once():
    assert named(f"{LEAVE} [1]. Sort [{'1, ' * 60}x].") == "0"


def test_a_made_up_quote_is_named():
    found = validity(ANSWER, citations=[{"id": "c-22", "quote": "Pro costs $2.5 a year"}])
    reason = 'it cites c-22, which does not have the quote "Pro costs $2.5 a year"'
    assert (found.value, found.claims[0].reason) == (0, reason)


def test_passages_that_were_joined_are_named_by_their_labels():
    joined = [f"a.pdf#page=10: {LEAVE}.\n\nb.pdf#page=2: {PRICE}."]
    assert named(f"{LEAVE} [b.pdf#page=2][a.pdf][a.pdf#page=1][c.pdf].", joined) == "0 0 - -"


def test_a_list_of_titles_is_not_held_against_passages_with_no_names():
    answer = f"{LEAVE}. [1]\n\nSources:\n[1] Leave FAQ — https://example.com/faq\n[2] Prices, p. 4"
    assert validity(answer.replace(" — https://example.com/faq", ""), UNNAMED).value == 1
    assert validity(answer).value == 0
    # The entries still name their passages, but that vouches for no address.
    assert named(answer, UNNAMED) == "0 1 -"
    assert "links to https://example.com/faq" in validity(answer, UNNAMED).claims[0].reason


class Quoted(BaseModel):
    source_id: int
    quote: str


@dataclass
class Node:
    node_id: str

    def get_content(self):
        return "Text."


@dataclass
class Hit:
    node: Node
    score: float = 0.5


BEDROCK = {
    "generatedResponsePart": {"textResponsePart": {"text": PRICE, "span": {"start": 0, "end": 9}}},
    "retrievedReferences": [
        {"content": {"text": PRICE}, "location": {"s3Location": {"uri": "s3://b/pricing.md"}}}
    ],
}
LISTS = [
    (["c-22", "c-29", URL], "1 - 0"),
    ("c-22, c-23", "1 2"),
    ('["c-22"]', "1"),
    ([2, 7, None], "1 -"),
    ({"c-22"}, "1"),
    ([Path("pricing.md")], "1"),
    ([f"{LEAVE}."], "0"),
    (["Staff Handbook.pdf, page 9"], "2"),
    ([{"id": "c-22"}, {"doc_id": "docs/Staff Handbook.pdf"}, {"index": 3}], "1 0+2 2"),
    ([{"source": "Staff Handbook.pdf", "page": page} for page in (9, 5)], "2 -"),
    ([{"id": "c-29", "source": "pricing.md"}], "-"),
    ([{"id": 1, "source": "travel.md"}], "-"),
    ([{"url": f"{URL}-2023", "title": "Pricing Guide"}], "-"),
    ([{"quote": "booked daily"}, {"cited_text": "Pro is free"}], "2 -"),
    ([{"file": "Staff Handbook.pdf", "quote": "Desks ... daily"}], "2"),
    ([Document(DESK, metadata={"source": "docs/Staff Handbook.pdf", "start_index": 3})], "2"),
    ([(Document("Cut sho", id="c-22"), 0.9), Hit(Node("c-23"))], "1 2"),
    ([Quoted(source_id=2, quote="$25")], "1"),
    ([Citation(["c-23"])], "2"),
    ([BEDROCK, BEDROCK | {"retrievedReferences": []}], "1"),
    ([{"start": 0, "end": 5, "text": "Staff", "document_ids": ["leave-policy", "x"]}], "0 -"),
    ([{"text": "Pro", "sources": [{"type": "document", "document": {"id": "c-22"}}]}], "1"),
    ([{"type": "char_location", "document_index": 1, "start_char_index": 0}], "1"),
    ([{"type": "file_citation", "file_id": "f", "filename": "pricing.md", "index": 41}], "1"),
    ([{"type": "url_citation", "url_citation": {"url": URL, "start_index": 0}}], "0"),
    ([{"content": PRICE, "title": None, "filepath": "pricing.md", "chunk_id": "0"}], "1"),
    ([{"remark": object()}], "-"),
    ([("Staff Handbook.pdf", 9), {"passage_index": 2}, {"reference": "leave-policy"}], "2 1 0"),
    ([{"segment": {"text": PRICE}, "groundingChunkIndices": [0, 1]}], "0 1"),
    ([{"type": "text", "text": LEAVE}, {"type": "file_path", "file_id": "made"}], ""),
    ([{"source": "Staff Handbook.pdf", "pages": pages} for pages in ([8, 9], [70, 71])], "2 -"),
    ([{"source": "Staff Handbook.pdf", "page": 4, "quote": DESK}], "-"),
    ([{"id": "c-23", "snippet": "…<em>desks</em> are  booked daily…"}], "2"),
    ([{"id": "c-22", "content": f"Prices\n{PRICE}. The rest of the page follows."}], "1"),
    (True, ""),
]


def test_a_list_of_the_responses_own_is_read_in_each_shape_and_read_back():
    assert [named(ANSWER, citations=given) for given, _ in LISTS] == [right for _, right in LISTS]
    for given, _ in LISTS:
        response = responded(ANSWER, citations=given)
        assert responded(**response_to_dict(response)).citations == response.citations


def test_markers_refer_to_a_list_that_numbers_its_items():
    answer = f"{PRICE} [1]. {LEAVE} [2]."
    assert named(answer, citations={"1": "c-22", "[2]": {"url": URL}}) == "1 0"
    assert named(answer, citations=[{"id": 1, "title": "Pricing Guide"}]) == "1 -"
    assert named(answer, citations=["https://example.com/made-up", URL]) == "- 0"
    assert named(answer, citations=["c-23", "c-22"]) == "2 1"
    assert named(answer, citations=["c-22", "leave-policy"]) == "0 1"
    assert named(f"{DESK} [3].", citations=["c-23"]) == "2"
    azure = [{"filepath": "Staff Handbook.pdf", "content": LEAVE, "chunk_id": "1"}, "c-22"]
    assert named(f"{LEAVE} [doc1]. {PRICE} [doc2].", citations=azure) == "0 1"
    assert named(f"{PRICE} [doc1].", citations=azure[1:]) == "1"
    assert named(f"{PRICE} [doc1].", citations=[{"filepath": "pricing.md", "chunk_id": "0"}]) == "1"
    note = {"type": "file_citation", "text": "【4:0†source】", "file_citation": {"file_id": "c-22"}}
    assert named(f"{PRICE}【4:0†source】.", citations=[note]) == "1"


def test_no_shape_raises():
    class Closed:
        def __iter__(self):
            raise OSError("closed")

    looped = []
    looped.append(looped)
    assert validity(ANSWER, citations=Closed()).value == 0
    for given in (looped, {"a": {"b": 1.5}}, "[{", b"x", [{"id": [], "page": "x", "end": 10**30}]):
        assert validity(ANSWER, citations=given).value in (0, 1)


def test_a_fault_is_named_with_its_statement():
    found = validity(f"{LEAVE} [1]. {PRICE} [7]. Pay [here](https://pay.example.net). {DESK}.")
    assert found.value == pytest.approx(1 / 3)
    assert [(claim.text, claim.reason) for claim in found.claims] == [
        (f"{PRICE}.", "it cites [7], which names none of the 3 retrieved passages"),
        ("Pay here.", "it links to https://pay.example.net, which no retrieved passage has"),
    ]
    assert found.note == "no citation for 1 of 4 statements"


def test_citing_nothing_scores_zero_even_beside_a_link_from_a_passage():
    for answer in (ANSWER, f"{LEAVE}. Apply at https://hr.example.com/form."):
        found = validity(answer, citations=[])
        assert (found.value, found.note) == (0, "the answer cites nothing")


def test_what_cannot_be_known_is_not_scored():
    with pytest.raises(NotMeasured, match="return each passage's `id`"):
        validity(f"{LEAVE} [handbook.pdf].", UNNAMED)
    with pytest.raises(NotMeasured, match="return each passage's `text`"):
        validity(f"{LEAVE}, at {URL}.", [{"id": "a"}])
    with pytest.raises(NotMeasured, match="turn on tracing"):
        validity(f"{LEAVE} [1].", [], contexts_unknown="turn on tracing")
    assert validity(f"{LEAVE} [1].", []).value == 0


def test_refusing_and_renumbering_do_not_pass_unseen(project):
    def record(*answers):
        rows = [{"id": str(n), "query": f"Why {n}?"} for n in range(len(answers))]
        project.cases(rows)
        project.traces(
            row | {"answer": answer, "contexts": PASSAGES}
            for row, answer in zip(rows, answers, strict=True)
        )

    gate = {"metric": "citation_validity", "max_drop": 0.05}
    project.config(gate)
    record(f"{LEAVE} [1].", f"{LEAVE} [3].")
    assert project.gate("--rag-update-baseline").status == 0
    record(f"{LEAVE} [1].", "I don't know.")
    assert project.gate().status == 1
    record(f"{LEAVE} [1].", f"{LEAVE} [2].")
    assert project.gate().status == 0
    project.config(gate, citation_numbers="from_0")
    assert project.gate().status != 0


def test_real_answers_whose_passages_are_one_text(project, shared_data):
    lines = (shared_data / "wild" / "azure-results.jsonl").read_text().splitlines()[:10]
    lines[0] = lines[0].replace("#page=3]", "#page=30]")
    project.write("rows.jsonl", "\n".join(lines))
    gate = {"metric": "citation_validity", "min": 1}
    project.config(gate, cases="rows.jsonl", system={"replay": "rows.jsonl"})
    outcome = project.gate()
    assert outcome.status == 1
    assert [c["scores"]["citation_validity"] for c in outcome.report["cases"]] == [0.75] + [1] * 9
