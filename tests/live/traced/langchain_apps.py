"""LangChain apps, each a function from a question to what the chain returns."""

from typing import TypedDict

import handbook
from langchain.agents import create_agent
from langchain_classic.chains import (
    RetrievalQA,
    create_history_aware_retriever,
    create_retrieval_chain,
)
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_classic.retrievers import ContextualCompressionRetriever, MultiQueryRetriever
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import create_retriever_tool, tool
from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.graph import START, StateGraph


class Words(Embeddings):
    def embed_documents(self, texts):
        return list(map(handbook.embed, texts))

    def embed_query(self, text):
        return handbook.embed(text)


class Model(BaseChatModel):
    _llm_type = "handbook"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        text, read, written = handbook.complete("\n".join(m.content for m in messages))
        usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
        message = AIMessage(text, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


class SearchingModel(Model):
    """Calls the search tool with words of its own, and then answers."""

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, **kwargs):
        if messages[-1].type == "tool":
            return super()._generate(messages)
        call = {"name": "handbook", "args": {"query": f"{messages[-1].content} rules"}, "id": "1"}
        usage = {"input_tokens": 20, "output_tokens": 5, "total_tokens": 25}
        message = AIMessage("", tool_calls=[call], usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


class State(TypedDict):
    question: str
    context: list[Document]
    answer: str


class Reranker(BaseDocumentCompressor):
    def compress_documents(self, documents, query, callbacks=None):
        return handbook.rerank(documents, lambda document: document.page_content)


documents = [
    Document(text, id=f"{name}#0", metadata={"source": name})
    for name, text in handbook.DOCUMENTS.items()
]
retriever = InMemoryVectorStore.from_documents(documents, Words()).as_retriever()
history_slot = MessagesPlaceholder("chat_history", optional=True)
prompt = ChatPromptTemplate([("system", "Use this: {context}"), history_slot, ("user", "{input}")])
answering = create_stuff_documents_chain(Model(), prompt)


def retrieval_chain(query):
    return create_retrieval_chain(retriever, answering).invoke({"input": query})


def piped(query):
    joined = []

    def join(documents):
        joined.extend(documents)  # The chain itself returns only the answer.
        return "\n".join(document.page_content for document in documents)

    found = {"context": retriever | join, "input": RunnablePassthrough()}
    answer = (found | prompt | Model() | StrOutputParser()).invoke(query)
    return {"answer": answer, "contexts": joined}


def retrieval_qa(query):
    chain = RetrievalQA.from_chain_type(Model(), retriever=retriever, return_source_documents=True)
    return chain.invoke({"query": query})


def reranked(query):
    narrowed = ContextualCompressionRetriever(base_compressor=Reranker(), base_retriever=retriever)
    return create_retrieval_chain(narrowed, answering).invoke({"input": query})


def multi_query(query):
    several = MultiQueryRetriever.from_llm(retriever, Model())
    return create_retrieval_chain(several, answering).invoke({"input": query})


def conversation(query, history=()):
    reword = ChatPromptTemplate([history_slot, ("user", "Reword as a search: {input}")])
    aware = create_history_aware_retriever(Model(), retriever, reword)
    turns = [(turn["role"], turn["content"]) for turn in history]
    return create_retrieval_chain(aware, answering).invoke({"input": query, "chat_history": turns})


def graph(query):
    def retrieve(state):
        return {"context": retriever.invoke(state["question"])}

    def generate(state):
        return {"answer": answering.invoke({"input": query, "context": state["context"]})}

    steps = StateGraph(State).add_sequence([retrieve, generate]).add_edge(START, "retrieve")
    return steps.compile().invoke({"question": query})


@tool("handbook", response_format="content_and_artifact")
def by_hand(query: str):
    """Search the handbook, in a way that is not traced as a retriever."""
    found = retriever.vectorstore.similarity_search(query)
    return "\n".join(document.page_content for document in found), found


search_tool = create_retriever_tool(
    retriever, "handbook", "Search the handbook.", response_format="content_and_artifact"
)
searching = create_agent(SearchingModel(), [search_tool])
searching_by_hand = create_agent(SearchingModel(), [by_hand])
not_searching = create_agent(Model(), [])


def agent(query):
    state = searching.invoke({"messages": [("user", query)]})
    *_, found, reply = state["messages"]
    return {"answer": reply.content, "contexts": found.artifact}


def streamed(query):
    pieces = list(create_retrieval_chain(retriever, answering).stream({"input": query}))
    return sum(pieces[1:], pieces[0])


def search(query):
    return retriever.invoke(query)
