"""The requests and responses of the Anthropic, OpenAI and Gemini APIs, as far as a turn needs them.

It runs inside the container, on the image's own Python, so it uses only the standard library.
"""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
# A whole response, and the same as the events of a stream.
Response = tuple[Json, Sequence[Json | str]]

CREDENTIAL_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    # Text is the input of a free-form tool, which only OpenAI's Responses protocol has.
    arguments: Json | str
    # OpenAI's Responses protocol groups some tools, such as those of an MCP server.
    namespace: str | None


def anthropic(model: str, answer: str | Call) -> Response:
    block: Json
    if isinstance(answer, Call):
        block = {"type": "tool_use", "id": answer.id, "name": answer.name}
        start, block = {**block, "input": {}}, {**block, "input": answer.arguments}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    else:
        start, block = {"type": "text", "text": ""}, {"type": "text", "text": answer}
        delta = {"type": "text_delta", "text": answer}
    reason = "tool_use" if isinstance(answer, Call) else "end_turn"
    stop = {"stop_reason": reason, "stop_sequence": None}
    usage = {"input_tokens": 1, "output_tokens": 1}
    whole: Json = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": model}
    whole |= {"content": [block], "usage": usage, **stop}
    return whole, [
        {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def openai_responses(model: str, answer: str | Call) -> Response:
    item: Json
    start: Json
    steps: list[Json]
    if isinstance(answer, Call) and isinstance(answer.arguments, str):
        item = {"id": _new_id("ctc"), "type": "custom_tool_call", "input": answer.arguments}
        start, steps = {"input": ""}, []
    elif isinstance(answer, Call):
        arguments = json.dumps(answer.arguments)
        item = {"id": _new_id("fc"), "type": "function_call", "arguments": arguments}
        start = {"arguments": ""}
        steps = [
            {"type": "response.function_call_arguments.delta", "delta": arguments},
            {"type": "response.function_call_arguments.done", "arguments": arguments},
        ]
    else:
        part = {"type": "output_text", "text": answer, "annotations": [], "logprobs": []}
        item = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": [part]}
        start = {"content": []}
        steps = [
            {"type": "response.content_part.added", "part": {**part, "text": ""}},
            {"type": "response.output_text.delta", "delta": answer},
            {"type": "response.output_text.done", "text": answer},
            {"type": "response.content_part.done", "part": part},
        ]
        steps = [{**step, "content_index": 0} for step in steps]
    if isinstance(answer, Call):
        item |= {"call_id": answer.id, "name": answer.name}
        item |= {"namespace": answer.namespace} if answer.namespace else {}
    item["status"] = "completed"
    start = {**item, **start, "status": "in_progress"}
    whole: Json = {"id": _new_id("resp"), "object": "response", "created_at": 1, "model": model}
    whole |= {"status": "completed", "output": [item]}
    whole["usage"] = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    events: list[Json] = [
        {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": start},
        *({**step, "output_index": 0, "item_id": item["id"]} for step in steps),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [{**event, "sequence_number": n} for n, event in enumerate(events)]


def openai_chat(model: str, answer: str | Call) -> Response:
    message: Json = {"role": "assistant", "content": answer}
    reason = "stop"
    if isinstance(answer, Call):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": answer.id, "type": "function", "function": function}
        message, reason = {**message, "content": None, "tool_calls": [call]}, "tool_calls"
    head = {"id": _new_id("chatcmpl"), "created": 1, "model": model}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    whole = {**head, "object": "chat.completion", "usage": usage}
    whole["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
    chunk = {**head, "object": "chat.completion.chunk"}
    return whole, [
        {**chunk, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
        "[DONE]",
    ]


def gemini(_model: str, answer: str | Call) -> Response:
    part: Json = {"text": answer}
    if isinstance(answer, Call):
        part = {"functionCall": {"name": answer.name, "args": answer.arguments}}
    content = {"role": "model", "parts": [part]}
    whole: Json = {"candidates": [{"index": 0, "content": content, "finishReason": "STOP"}]}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    whole["usageMetadata"] = usage
    return whole, [whole]


PROTOCOLS_BY_PATH_END = {
    "/messages": ("anthropic", anthropic),
    "/responses": ("openai-responses", openai_responses),
    "/chat/completions": ("openai-chat", openai_chat),
    ":generateContent": ("gemini", gemini),
    ":streamGenerateContent": ("gemini", gemini),
}


def _new_id(prefix: str) -> str:
    """Agents merge messages that have the same id."""
    return f"{prefix}_{secrets.token_hex(8)}"


def offered_tools(request: Json) -> dict[str, str | None]:
    """The name of each tool that the request offers, in any protocol, with its namespace."""
    # In the Responses protocol an item of the conversation may add tools.
    holders = (request, *_objects(request.get("input")))
    return _name_tools([tool for holder in holders for tool in _objects(holder.get("tools"))])


def _name_tools(tools: Sequence[Json], namespace: str | None = None) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for tool in tools:
        if tool.get("type") == "namespace":
            found |= _name_tools(tool["tools"], tool["name"])
        elif group := tool.get("functionDeclarations") or tool.get("function_declarations"):
            found |= _name_tools(group)
        elif name := tool.get("function", tool).get("name"):
            found[name] = namespace
    return found


def count_tool_results(request: Json) -> int:
    """How many tool calls the conversation has answered, in any protocol."""
    history = request.get("messages") or request.get("input") or request.get("contents")
    return sum(
        entry.get("role") == "tool"
        or entry.get("type") in ("tool_result", "function_call_output", "custom_tool_call_output")
        or "functionResponse" in entry
        or "function_response" in entry
        for message in _objects(history)
        for entry in (message, *_objects(message.get("content") or message.get("parts")))
    )


def _objects(value: object) -> Iterator[Json]:
    """Each protocol allows plain text in place of a list of messages or of parts."""
    if isinstance(value, list):
        yield from (entry for entry in value if isinstance(entry, dict))


def server_sent_event(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
