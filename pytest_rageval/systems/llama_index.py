"""Read what LlamaIndex's engines, agents and models return."""

from typing import Any

from pytest_rageval.datasets.usage import part, spent_on
from pytest_rageval.errors import NoResponse


def llama_index_fields(value: Any) -> dict[str, Any] | None:
    """Return the raw values under our field names, or None if it is not LlamaIndex's."""
    if hasattr(value, "source_nodes"):
        return _from_engine(value)
    if hasattr(value, "current_agent_name") and hasattr(value, "tool_calls"):
        # It keeps only the last reply of its model, which is all of them if no tool was called.
        spent = {} if value.tool_calls else spent_on([value])
        fields = {"fields": found} if (found := part(value, "structured_response")) else {}
        return {"answer": value.response.content or "", "steps": value.tool_calls} | fields | spent
    if hasattr(value, "raw") and hasattr(value, "delta"):
        text = value.message.content if hasattr(value, "message") else value.text
        return {"answer": text or ""} | spent_on([value])
    return None


def _from_engine(value: Any) -> dict[str, Any]:
    # Not hasattr: a PydanticResponse claims to have every attribute.
    has = dir(value)
    is_async = "response_txt" in has and "async_response_gen" in has
    if is_async or ("achat_stream" in has and value.achat_stream and not value.response):
        fix = "Await the whole of it first, or turn streaming off."
        raise NoResponse(f"the system returned an answer that is still streaming. {fix}")
    if "response_txt" in has:
        value = value.get_response()
    answer = value.response or ("".join(value.response_gen) if "chat_stream" in has else "")
    # An engine counts no tokens, but its caller may have put them in the metadata.
    found = spent_on([value.metadata if "metadata" in has else None])
    found["contexts"] = value.source_nodes
    if "sources" in has and value.sources:
        found["steps"] = value.sources
    if hasattr(answer, "model_dump_json"):
        return found | {"answer": answer.model_dump_json(), "fields": answer}
    # LlamaIndex puts these words in place of an answer when it retrieved nothing.
    return found | {"answer": "" if answer == "Empty Response" else answer}
