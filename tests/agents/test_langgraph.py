"""A real LangGraph agent, whose chat model follows a script, as the system under test."""

import asyncio

import pytest

from pytest_rageval import evaluate

APP = """
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

PAGES = {"manager": "Ann's manager is Bob.", "office": "Bob works in the Lisbon office."}


@tool(response_format="content_and_artifact")
def handbook(query: str):
    '''Search the handbook.'''
    return PAGES[query], [Document(PAGES[query], id=query)]


class Scripted(BaseChatModel):
    '''Makes its searches one after another, and then repeats the questions and what it found.'''

    searches: list[str] = list(PAGES)
    tokens: int = 100
    _llm_type = "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        asked = [at for at, message in enumerate(messages) if message.type == "human"]
        found = [message.content for message in messages[asked[-1] :] if message.type == "tool"]
        calls = [
            {"name": "handbook", "args": {"query": query}, "id": str(len(messages))}
            for query in self.searches[len(found) :][:1]
        ]
        text = "" if calls else " ".join([*(messages[at].content for at in asked), *found])
        usage = {"input_tokens": self.tokens, "output_tokens": 10, "total_tokens": self.tokens + 10}
        reply = AIMessage(text, tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=reply)])


agent = create_agent(Scripted(%s), [handbook])
"""
CASE = {
    "id": "office",
    "query": "Where does Ann's manager work?",
    "expected_answer": "Lisbon",
    "expected_evidence_ids": ["manager", "office"],
}
TURNS = {"id": "chat", "turns": [{"query": "One?"}, {"query": "Two?"}]}


@pytest.fixture
def app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(APP % "", names)
    return names


def test_each_regression_goes_red_with_its_own_diagnosis(project):
    project.write("app.py", APP % "")
    project.cases([CASE])
    project.config(
        {"metric": "recall", "max_drop": 0},
        {"metric": "answer_match", "max_drop": 0},
        {"metric": "tokens", "max_increase": "20%"},
        system={"python": "app:agent.invoke"},
    )
    assert project.gate("--rag-update-baseline").status == 0
    project.write("app.py", APP % "tokens=110")
    assert project.gate().status == 0

    for change, red, diagnosis in [
        ("searches=['manager']", {"recall", "answer_match"}, "retrieval_miss"),
        ("searches=[]", {"recall", "answer_match"}, "never_searched"),
        ("tokens=210", {"tokens"}, "high_cost"),
    ]:
        project.write("app.py", APP % change)
        outcome = project.gate()
        assert {gate for gate, status in outcome.statuses.items() if status != "passed"} == red
        assert (outcome.status, outcome.case("office")["diagnosis"]) == (1, diagnosis)


def test_the_state_is_read_as_objects_and_as_json(app):
    from langchain_core.load import dumpd
    from langchain_core.messages import messages_to_dict

    messages = asyncio.run(app["agent"].ainvoke({"messages": CASE["query"]}))["messages"]
    forms = [messages, dumpd(messages), messages_to_dict(messages)]
    forms.append([message.model_dump(mode="json") for message in messages])
    systems = [lambda query, form=form: {"messages": form} for form in forms]
    for system in (*systems, app["agent"].ainvoke, lambda query: messages):
        [row] = evaluate([CASE], system, ["recall", "answer_match", "tokens", "steps"]).rows()
        assert [row[name] for name in ("recall", "answer_match", "tokens", "steps")] == [
            1,
            1,
            330,
            2,
        ]


@pytest.mark.parametrize("keeps_state", [False, True])
def test_a_conversation_is_heard_once_and_each_turn_has_its_own_steps(app, keeps_state):
    from langgraph.checkpoint.memory import InMemorySaver

    model, saver = app["Scripted"](searches=["office"]), InMemorySaver() if keeps_state else None
    agent = app["create_agent"](model, [app["handbook"]], checkpointer=saver)
    cases = [TURNS, TURNS | {"id": "again"}, {"id": "lone", "query": "Lone?"}]
    rows = evaluate(cases, agent.invoke, ["tokens", "steps"]).rows()
    heard = [row["answer"].partition(" Bob")[0] for row in rows]
    assert heard == ["One?", "One? Two?", "One?", "One? Two?", "Lone?"]
    assert {(row["tokens"], row["steps"]) for row in rows} == {(220, 1)}


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_a_chain_has_its_session_and_the_tokens_that_its_result_lacks(app):
    from collections import defaultdict

    from langchain_core.chat_history import InMemoryChatMessageHistory
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.runnables.history import RunnableWithMessageHistory

    chain, chats = (
        app["Scripted"](searches=[]) | StrOutputParser(),
        defaultdict(InMemoryChatMessageHistory),
    )
    remembering = RunnableWithMessageHistory(chain, lambda session_id: chats[session_id])
    rows = evaluate([TURNS], remembering.invoke, ["tokens"]).rows()
    assert [(row["answer"], row["tokens"]) for row in rows] == [("One?", 110), ("One? Two?", 110)]
    assert "earlier turns" in evaluate([TURNS], chain.invoke, ["tokens"]).rows()[0]["error"]


def test_an_agent_executors_intermediate_steps(app):
    from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
    from langchain_core.prompts import ChatPromptTemplate

    prompt = ChatPromptTemplate([("user", "{input}"), ("placeholder", "{agent_scratchpad}")])
    tools = [app["handbook"]]
    agent = create_tool_calling_agent(app["Scripted"](), tools, prompt)
    executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)
    case = {"query": "Where?", "expected_quotes": list(app["PAGES"].values())}
    system = lambda query: executor.invoke({"input": query})  # noqa: E731
    [row] = evaluate([case], system, ["recall", "steps"]).rows()
    assert (row["recall"], row["steps"]) == (1, 2)


USED = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}


def scripted(*calls):
    """Make a model that calls each tool with its arguments, and then answers."""
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    made = [[{"name": name, "args": args, "id": str(n)}] for n, (name, args) in enumerate(calls)]
    replies = [AIMessage("", tool_calls=each, usage_metadata=USED) for each in made]
    return Model(messages=iter([*replies, *(AIMessage("Lisbon", usage_metadata=USED),) * 9]))


def row_of(system, *metrics, **case):
    return evaluate([CASE | case], system, metrics).rows()[0]


def get_profile(name: str) -> str:
    """Describe the user."""
    return "The user is a full time employee."


PROFILE = ("get_profile", {"name": "me"})
SEARCHES = [("handbook", {"query": query}) for query in ("manager", "office")]


def test_steps_that_a_summary_replaced(app):
    from langchain.agents.middleware import SummarizationMiddleware

    def agent():
        summary = SummarizationMiddleware(scripted(), trigger=("messages", 5), keep=("messages", 2))
        tools = [app["handbook"], get_profile]
        return app["create_agent"](scripted(PROFILE, *SEARCHES), tools, middleware=[summary])

    metrics, case = ("steps", "tool_use", "recall", "precision"), {"forbidden_tools": [PROFILE[0]]}
    for system in (agent().invoke, agent().ainvoke):
        row = row_of(system, *metrics, **case)
        assert [row[name] for name in metrics] == [3, 0, 1, 1]
    row = row_of(lambda query: agent().invoke({"messages": query}), *metrics, "tokens", **case)
    assert row["answer"] == "Lisbon"
    assert [row.get(name) for name in (*metrics, "tokens")] == [None] * 5


def test_an_agent_that_only_reads_a_profile_never_searched(app):
    agent = app["create_agent"](scripted(PROFILE), [app["handbook"], get_profile])
    assert row_of(agent.invoke, "recall")["diagnosis"] == "never_searched"


@pytest.mark.parametrize("message", [None, "The answer has been noted."])
def test_a_response_format_is_no_tool(app, message):
    from langchain.agents.structured_output import ToolStrategy
    from pydantic import BaseModel

    class Out(BaseModel):
        answer: str

    model = scripted(*SEARCHES, ("Out", {}), ("Out", {"answer": "Lisbon"}))
    strategy = ToolStrategy(Out, tool_message_content=message)
    agent = app["create_agent"](model, [app["handbook"]], response_format=strategy)
    row = row_of(agent.invoke, "steps", "precision")
    assert (row["answer"], row["steps"], row["precision"]) == ("Lisbon", 2, 1)


def test_a_graph_that_retrieves_inside_a_node(app):
    from langchain_core.retrievers import BaseRetriever
    from langgraph.graph import MessagesState, StateGraph

    pages = [app["Document"](text, id=name) for name, text in app["PAGES"].items()]

    class Search(BaseRetriever):
        def _get_relevant_documents(self, query):
            return pages

    def row(find):
        def node(state):
            return {"messages": [scripted().invoke(f"Use these: {find()}")]}

        graph = StateGraph(MessagesState).add_node(node).set_entry_point("node")
        return row_of(graph.compile().invoke, "recall", "steps")

    whole = row(lambda: Search().invoke("Ann"))
    assert (whole["recall"], whole["steps"]) == (1, 1)
    assert row(lambda: Search().invoke("Ann")[:1])["recall"] == 0.5
    assert "no prompt shows" in row(lambda: len(Search().invoke("Ann")))["error"]
    assert "may have searched unseen" in row(lambda: pages)["error"]
    bare = app["create_agent"](scripted(), [])
    assert row_of(bare.invoke, "recall")["diagnosis"] == "never_searched"
