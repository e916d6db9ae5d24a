"""Each metric on a server judge, against Ragas used directly."""

import asyncio
import json
import socket

import pytest
from support.judged import INVENTED, SUPPORTED, case, scores, trace, write_project

from pytest_rageval.files.jsondata import fingerprint
from pytest_rageval.judges.server.judge import PROMPTS

RAGAS_METRICS = [
    "faithfulness",
    "context_recall",
    "context_precision",
    "context_relevance",
    "answer_relevancy",
    "answer_correctness",
    "answer_similarity",
]
CITES = {"prompt": "Does {answer} cite a policy?", "labels": {"cites": 0.25, "vague": 1}}


async def ragas_scores(url, rows):
    """With Ragas's own clients, and nothing of ours."""
    from openai import AsyncOpenAI, OpenAI
    from ragas.embeddings import OpenAIEmbeddings
    from ragas.llms import llm_factory
    from ragas.metrics import collections as ragas

    found = {metric: [] for metric in RAGAS_METRICS}
    with OpenAI(base_url=url, api_key="none") as blocking:
        async with AsyncOpenAI(base_url=url, api_key="none") as client:
            llm = {"llm": llm_factory("judge", client=client)}
            both = llm | {"embeddings": OpenAIEmbeddings(client, model="embedder")}
            similarity = ragas.SemanticSimilarity(OpenAIEmbeddings(blocking, model="embedder"))
            for asked, given in rows:
                query = {"user_input": asked["query"]}
                answer = {"response": given["answer"]}
                reference = {"reference": asked["expected_answer"]}
                contexts = {"retrieved_contexts": [p["text"] for p in given["contexts"]]}
                results = [
                    ragas.Faithfulness(**llm).ascore(**query, **answer, **contexts),
                    ragas.ContextRecall(**llm).ascore(**query, **reference, **contexts),
                    ragas.ContextPrecision(**llm).ascore(**query, **reference, **contexts),
                    ragas.ContextRelevance(**llm).ascore(**query, **contexts),
                    ragas.AnswerRelevancy(**both).ascore(**query, **answer),
                    ragas.AnswerCorrectness(**both).ascore(**query, **answer, **reference),
                    similarity.ascore(**answer, **reference),
                ]
                for metric, result in zip(RAGAS_METRICS, results, strict=True):
                    found[metric].append((await result).value)
    return found


def test_ragas_is_sent_the_answer_without_its_dressing(project, server):
    fact = SUPPORTED.format(n=0)
    dressed = f"<think>Is it 99?</think>Sure! {fact} [1]\n\nSources:\n[1] hours.pdf"
    write_project(project, server.config(), "faithfulness", "hallucination_rate")
    project.traces([trace(0, answer=dressed)])
    outcome = project.gate()
    assert scores(outcome, "faithfulness") == [1]
    assert scores(outcome, "hallucination_rate") == [0]
    sent = {request.given["answer"] for request in server.requests if "answer" in request.given}
    assert sent == {fact}


def test_scores_and_prompts_equal_those_of_ragas_used_directly(project, server):
    chinese = [{"text": "年假是十五天。"}, {"text": "食堂在一楼。"}, {"text": "病假另计。"}]
    rows = [
        (case(0), trace(0)),
        (case(1), trace(1, answer=SUPPORTED.format(n=1), contexts=[{"text": "Cats purr."}])),
        (
            case(2, query="年假有几天？", expected_answer="年假是十五天。病假另计。周末不算。"),
            trace(
                2,
                query="年假有几天？",
                answer="年假是十五天。病假另计。可以折现。",
                contexts=chinese,
            ),
        ),
    ]
    write_project(project, server.config(), *RAGAS_METRICS)
    project.cases(asked for asked, _ in rows)
    project.traces(given for _, given in rows)
    outcome = project.gate()
    ours = {request.prompt for request in server.requests}
    server.requests.clear()

    expected = asyncio.run(ragas_scores(server.url, rows))

    assert outcome.status == 0, outcome.output
    for metric in RAGAS_METRICS:
        assert len(set(expected[metric])) > 1
        assert scores(outcome, metric) == pytest.approx(expected[metric], abs=1e-6), metric
    assert ours == {request.prompt for request in server.requests}


def test_prompts_and_schemas_change_only_with_their_version(project, server):
    """Cached verdicts are keyed by PROMPTS. If this fails, raise it and add its fingerprint."""
    known = {1: "15f54d3c9680b919acf9d4308b762244"}
    metrics = [*RAGAS_METRICS, "answer_grade", "cites"]
    write_project(project, server.config(), *metrics, metrics={"cites": CITES})
    project.cases([case(0, history=[{"role": "user", "content": "Hello"}], rubric="Be strict.")])
    server.script = lambda request: None if request.is_second_try else "no JSON"

    assert project.gate().status == 0
    sent = sorted(json.dumps(request.body) for request in server.requests)
    assert fingerprint(sent) == known[PROMPTS]


def test_requests_are_deterministic_and_ask_for_one_verdict_a_claim(project, server):
    write_project(project, server.config(api_key="sk-abc"))

    outcome = project.gate()

    _, verdicts = server.requests
    sampling = {name: verdicts.body[name] for name in ("temperature", "top_p", "seed")}
    assert sampling == {"temperature": 0, "top_p": 1, "seed": 0}
    assert verdicts.body["chat_template_kwargs"] == {"enable_thinking": False}
    assert verdicts.headers["authorization"] == "Bearer sk-abc"
    listed = verdicts.schema["properties"]["statements"]
    assert listed["minItems"] == listed["maxItems"] == 2
    assert listed["items"]["properties"]["verdict"]["enum"] == [0, 1]
    assert outcome.report["judge"]["requests"] == 2
    assert outcome.report["judge"]["prompt_tokens"] == server.prompt_tokens
    assert outcome.report["judge"]["model"] == "real/model-a"


def test_a_hosted_api_gets_only_the_fields_it_knows(project, server):
    server.engine = "openai"
    extra = {"max_tokens": None, "seed": None, "max_completion_tokens": 900}
    write_project(project, server.config(kind="openai", extra_body=extra))

    assert project.gate().status == 0
    assert set(server.requests[0].body) == {
        *("model", "messages", "response_format"),
        *("temperature", "top_p", "max_completion_tokens"),
    }


def test_a_failure_names_the_unsupported_claim(project, server):
    write_project(project, server.config())
    project.config({"metric": "faithfulness", "min": 0.9}, judges={"j": server.config()})

    outcome = project.gate()

    assert outcome.status == 1
    assert INVENTED.format(n=0) in outcome.output


def test_a_claim_with_a_quotation_mark_gets_no_length_limit(project, server):
    write_project(project, server.config())
    project.traces([trace(0, answer='The sign says "open at nine".')])

    assert project.gate().status == 0
    statements, verdicts = (r.schema["properties"]["statements"]["items"] for r in server.requests)
    assert statements == verdicts["properties"]["statement"] == {"type": "string"}


def test_metrics_share_the_calls_they_have_in_common(project, server):
    metrics = ["faithfulness", "answer_correctness", "answer_grade", "answer_full_marks"]
    write_project(project, server.config(), *metrics)

    assert project.gate().status == 0
    kinds = sorted(request.kind for request in server.requests)
    assert kinds == ["classify", "grade", "statements", "statements", "verdicts"]


def test_history_reaches_the_judge(project, server):
    write_project(project, server.config(), *RAGAS_METRICS, "answer_grade")
    passage = "Office 0 opens at nine."
    turns = [{"role": "user", "content": "I am in Lyon"}, {"role": "assistant", "content": passage}]
    project.cases([case(0, history=turns)])
    project.traces([trace(0, contexts=[{"text": passage}])])

    outcome = project.gate()

    told = {request.kind for request in server.requests if "user: I am in Lyon" in request.prompt}
    assert told == {"statements", "recall", "precision", "relevance", "classify", "grade"}
    assert "I am in Lyon When does office 0 open?" in server.embedded
    assert scores(outcome, "context_relevance") == [1]


def test_answer_grade_reads_accepted_answers_and_the_rubric(project, server):
    write_project(project, server.config(), "answer_grade", "answer_full_marks", count=4)
    project.cases(
        [
            case(0, rubric="The hour {must} be exact."),
            case(1, expected_answer=f"{SUPPORTED.format(n=1)} It shuts at five."),
            case(2, expected_answer="At noon."),
            case(3, expected_answer="At 9:00.", accepted_answers=["at nine"]),
        ]
    )

    outcome = project.gate()

    assert scores(outcome, "answer_grade") == [1, 0.5, 0, 1]
    assert outcome.gate("answer_full_marks")["value"] == 0.5
    assert "The hour {must} be exact." in [r.given.get("rubric") for r in server.requests]


def test_a_prompt_metric_takes_only_its_labels_and_keeps_braces(project, server):
    write_project(project, server.config(), "cites", count=2, metrics={"cites": CITES})
    project.traces([trace(0, answer="See {policy} 7."), trace(1)])
    server.script = lambda r: {"reason": "", "value": "maybe"} if "Parking" in r.prompt else None

    outcome = project.gate()

    assert scores(outcome, "cites") == [0.25, None]
    assert "value is invalid" in outcome.case("c1")["errors"]["cites"]
    assert any(r.prompt.startswith("Does See {policy} 7. cite") for r in server.requests)


def test_ragas_posts_no_usage_event(project, server, monkeypatch):
    write_project(project, server.config(), "cites", metrics={"cites": CITES})
    others = []

    def only_loopback(host, *args, real=socket.getaddrinfo, **kwargs):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise socket.gaierror
        return real(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)

    assert (project.gate().status, others) == (0, [])


@pytest.mark.models
def test_sentence_transformers_embed_all_of_a_long_answer(project, server):
    write_project(project, server.config(embeddings=None), "answer_similarity", count=3)
    filler = "The canteen on the ground floor serves soup. " * 16
    project.cases(case(n, expected_answer="The office opens at nine.") for n in range(3))
    endings = ["Our office opens at 9 am. ", "Penguins cannot fly at all. "]
    answers = ["办公室九点开门。", *(filler + ending * 16 for ending in endings)]
    project.traces(trace(n, answer=answer) for n, answer in enumerate(answers))

    translated, ends_well, ends_badly = scores(project.gate(), "answer_similarity")

    assert translated > 0.8
    assert ends_well > ends_badly + 0.1
    assert server.requests == []
