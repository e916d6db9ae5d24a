"""No reply, however wrong, gives a pass or a wrong score."""

import json

import pytest
from support.judge_server import Reply, fair_reply
from support.judged import error_of, scores, trace, write_project


def edited(name, edit):
    return lambda request: {name: edit(fair_reply(request)[name])}


def each(name, **changes):
    return edited(name, lambda items: [item | changes for item in items])


def copy_the_example(request):
    return json.JSONDecoder().raw_decode(request.prompt.partition("Output: ")[2])[0]


def whole_but(finish_reason):
    return lambda request: Reply(fair_reply(request), finish_reason=finish_reason)


METRIC_OF = {
    "statements": "faithfulness",
    "verdicts": "faithfulness",
    "recall": "context_recall",
    "precision": "context_precision",
    "relevance": "context_relevance",
    "question": "answer_relevancy",
    "classify": "answer_correctness",
    "grade": "answer_grade",
}
BAD_REPLIES = [
    ("verdicts", edited("statements", lambda items: items[:1]), "1 verdicts for 2 statements"),
    ("verdicts", edited("statements", lambda items: items * 2), "4 verdicts for 2 statements"),
    ("verdicts", edited("statements", lambda items: items[:1] * 2), "one statement twice"),
    ("verdicts", each("statements", verdict=-1), "verdict is -1"),
    ("verdicts", each("statements", verdict=0.5), "verdict is invalid"),
    ("verdicts", whole_but("length"), "cut off"),
    ("verdicts", whole_but("content_filter"), "unfinished"),
    ("verdicts", lambda _: Reply(None), "no content"),
    ("verdicts", lambda r: f"<think>```json{json.dumps(fair_reply(r))}```", "only reasoning"),
    ("verdicts", lambda _: "All of it is supported.", "not valid JSON. Reply: All of it is"),
    ("statements", lambda _: {"statements": []}, "no statement for a text that makes some"),
    ("statements", lambda _: {"statements": [" "]}, "a statement is empty"),
    ("statements", copy_the_example, "copies a statement from the prompt's examples"),
    ("recall", each("classifications", attributed=5), "attributed is 5"),
    ("recall", lambda _: {"classifications": []}, "no statement"),
    ("precision", lambda _: {"reason": "", "verdict": 2}, "verdict is 2"),
    ("precision", lambda _: '{"reason": "", "verdict": 0, "verdict": 1}', "one key twice"),
    ("relevance", lambda r: {"rating": 3} if "world class" in r.prompt else None, "rating is 3"),
    ("question", lambda _: {"question": "", "noncommittal": 0}, "question is empty"),
    ("classify", lambda r: fair_reply(r) | {"FP": []}, "1 verdicts for 2 statements"),
    ("grade", lambda _: {"reason": "", "value": "3"}, "value is invalid"),
]


@pytest.mark.parametrize(("kind", "bad", "cause"), BAD_REPLIES, ids=[c for *_, c in BAD_REPLIES])
def test_a_bad_reply_gets_one_changed_try_and_is_then_an_error(project, server, kind, bad, cause):
    write_project(project, server.config(), METRIC_OF[kind])
    server.script = lambda request: bad(request) if request.kind == kind else None

    assert cause in error_of(project.gate(), METRIC_OF[kind])
    first, second = (request for request in server.requests if request.kind == kind)
    assert second.prompt.startswith(first.prompt) and second.is_second_try


@pytest.mark.parametrize(
    "fill",
    [
        lambda listed: ["It opens."] * listed["maxItems"],
        lambda listed: ["a" * listed["items"]["maxLength"]],
    ],
    ids=["items", "length"],
)
def test_claims_that_reach_a_bound_may_have_been_cut_and_are_refused(project, server, fill):
    server.engine = "other"  # so that the further try has the same bounds
    write_project(project, server.config())
    server.script = lambda request: {"statements": fill(request.schema["properties"]["statements"])}

    assert "ran into the" in error_of(project.gate())


def test_a_list_of_short_items_is_within_the_bounds(project, server):
    write_project(project, server.config())
    project.traces([trace(0, answer="Rooms A, B, C, D, E, F, G, H, I, J and K open.")])
    claims = {"statements": [f"Room {room} opens." for room in "ABCDEFGHIJK"]}
    server.script = lambda request: claims if request.kind == "statements" else None

    assert scores(project.gate()) == [0]
    assert server.requests[0].schema["properties"]["statements"]["maxItems"] > 11


def test_a_second_try_can_succeed_with_more_room_and_the_claims_pinned(project, server):
    write_project(project, server.config(max_tokens=100))
    server.script = lambda r: None if r.is_second_try else Reply('{"st', finish_reason="length")

    assert scores(project.gate()) == [0.5]
    assert [request.body["max_tokens"] for request in server.requests] == [100, 200, 100, 200]
    last = server.requests[-1]
    pinned = last.schema["properties"]["statements"]["prefixItems"]
    claims = [claim for item in pinned for claim in item["properties"]["statement"]["enum"]]
    assert claims == last.given["statements"]


@pytest.mark.parametrize(
    "wrapping",
    [
        "```json\nJSON\n```",
        "Here it is:\n```\nJSON\n```\nDone.",
        '<think>Maybe {"statements": []}?</think>\nJSON',
        "the template opened the block</think>```json\nJSON```",
    ],
)
def test_wrapped_json_is_read(project, server, wrapping):
    write_project(project, server.config())
    server.script = lambda request: wrapping.replace("JSON", json.dumps(fair_reply(request)))

    assert scores(project.gate()) == [0.5]
    assert len(server.requests) == 2


def test_verdicts_in_another_order_stay_with_their_claims(project, server):
    write_project(project, server.config())
    project.config({"metric": "faithfulness", "min": 1}, judges={"j": server.config()})
    reverse = edited("statements", lambda items: items[::-1])
    server.script = lambda request: reverse(request) if request.kind == "verdicts" else None

    [failure] = [line for line in project.gate().output.splitlines() if "unsupported" in line]

    assert "Parking" in failure and "opens" not in failure


def test_one_bad_case_spoils_no_other_and_is_not_cached(project, server):
    write_project(project, server.config(), count=3)
    server.script = lambda r: "?" if r.kind == "verdicts" and "Office 1" in r.prompt else None
    assert scores(project.gate()) == [0.5, None, 0.5]
    server.script = lambda request: None

    outcome = project.gate()

    assert scores(outcome) == [0.5, 0.5, 0.5]
    assert outcome.report["judge"]["requests"] == 1


def test_a_case_that_ragas_cannot_take_spoils_no_other(project, server):
    write_project(project, server.config(), "answer_similarity", count=2)
    usual = server.post
    short = Reply(body={"data": [{"embedding": [1.0]}]})
    server.post = lambda path, r: short if "at office 0" in r.body["input"] else usual(path, r)

    outcome = project.gate()

    assert "Ragas could not score it: ValueError" in error_of(outcome, "answer_similarity")
    assert scores(outcome, "answer_similarity")[1] > 0.5


@pytest.mark.parametrize("body", [{"choices": []}, {"error": "oops"}, "<html>Sign in</html>"])
def test_a_body_that_is_no_completion_is_an_error(project, server, body):
    write_project(project, server.config())
    server.script = lambda request: Reply(body=body)

    assert ("Sign in" if isinstance(body, str) else "not a chat completion") in error_of(
        project.gate()
    )


@pytest.mark.parametrize(
    ("window", "sentences"), [(2048, 3000), (1024, 80)], ids=["most is cut", "a little is cut"]
)
def test_silent_truncation_is_detected(project, server, window, sentences):
    server.engine = "library"
    write_project(project, server.config(kind="openai"), count=2)
    project.traces([trace(0, contexts=[{"text": "The lift is slow. " * sentences}]), trace(1)])
    server.script = lambda r: Reply(fair_reply(r), prompt_tokens=min(window, len(r.prompt) // 4))

    outcome = project.gate()

    assert f"truncated the prompt: it read only {window:,} tokens" in error_of(outcome)
    assert scores(outcome) == [None, 0.5]


def test_a_prompt_that_happens_to_have_a_round_size_is_not_taken_for_cut(project, server):
    server.engine = "library"
    write_project(project, server.config(kind="openai"))
    server.script = lambda r: Reply(
        fair_reply(r), prompt_tokens=1024 + 4 * r.prompt.count("and so on,")
    )

    assert scores(project.gate()) == [0.5]
