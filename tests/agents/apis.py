"""The four model APIs, as far as the programs use them: what they ask, and how each is answered.

An answer is one JSON object, or a list of them to send as server-sent events.
"""

import json
import uuid
from typing import NamedTuple


class Call(NamedTuple):
    """The model uses a tool. `arguments` is a text for a free-form tool."""

    name: str
    arguments: dict | str


class Request:
    """What a program sent to the model. `text` is all of it, for looking up what got through."""

    def __init__(self, path, body):
        self.path, self.body = path, body
        self.text = flat(body)
        self.turns = body.get("messages") or body.get("input") or body.get("contents") or []

    @property
    def tools(self):
        """The declarations by name. One in a namespace of Codex's is `NAMESPACE.NAME`."""
        listed = list(self.body.get("tools") or ())
        for turn in self.turns:
            listed += turn.get("tools", ())
        found = {}
        for tool in listed:
            if tool.get("type") == "namespace":
                found |= {f"{tool['name']}.{each['name']}": each for each in tool["tools"]}
            else:
                for each in tool.get("functionDeclarations") or [tool.get("function", tool)]:
                    found[each.get("name") or each["type"]] = each
        return found

    @property
    def results(self):
        """The text of every tool result in the conversation, oldest first."""
        found = []
        for turn in self.turns:
            if turn.get("role") == "tool" or turn.get("type", "").endswith("call_output"):
                found.append(turn.get("content") or turn["output"])
            elif isinstance(parts := turn.get("parts") or turn.get("content"), list):
                for part in parts:
                    if part.get("type") == "tool_result":
                        found.append(part.get("content"))
                    elif "functionResponse" in part:
                        found.append(part["functionResponse"]["response"])
        return list(map(flat, found))

    @property
    def schema(self):
        """The JSON Schema that the answer must fit, if there is one."""
        config = self.body.get("generationConfig", {})
        output = self.body.get("text") or self.body.get("output_config") or {}
        asked = config.get("responseJsonSchema") or config.get("responseSchema")
        return asked or (output.get("format") or {}).get("schema")

    def answer(self, step, tokens):
        """`step` is a text or a `Call`, and `tokens` is how much of the context is in use."""
        apis = {"/messages": _messages, "/responses": _responses, "/chat/": _chat, "": _gemini}
        return next(api for part, api in apis.items() if part in self.path)(self, step, tokens)


def flat(value):
    """The texts in a JSON value, a line each."""
    if isinstance(value, dict):
        return flat([each for key, each in value.items() if key not in ("type", "cache_control")])
    return "\n".join(map(flat, value)) if isinstance(value, list) else str(value)


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _messages(request, step, tokens):
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        whole, stop = block | {"input": step.arguments}, "tool_use"
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
        whole, stop = block | {"text": step}, "end_turn"
    usage = {"input_tokens": tokens, "output_tokens": 5}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "usage": usage}
    message |= {"model": request.body["model"], "content": [], "stop_reason": None}
    if not request.body.get("stream"):
        return message | {"content": [whole], "stop_reason": stop}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def _responses(request, step, tokens):
    if isinstance(step, Call):
        namespace, _, name = step.name.rpartition(".")
        item = {"id": _id("fc"), "call_id": _id("call"), "name": name}
        item |= {"namespace": namespace} if namespace else {}
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    else:
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": content}
    response = {"id": _id("resp")}
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def _chat(request, step, tokens):
    delta, stop = {"role": "assistant", "content": step}, "stop"
    if isinstance(step, Call):
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
        delta, stop = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
    chunk = {"id": _id("chat"), "object": "chat.completion.chunk", "model": request.body["model"]}
    usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
    return [
        chunk | {"choices": [{"index": 0, "delta": delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    ]


def _gemini(request, step, tokens):
    part = {"text": step}
    if isinstance(step, Call):
        part = {"functionCall": {"name": step.name, "args": step.arguments}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 5, "totalTokenCount": tokens + 5}
    reply = {"candidates": [candidate], "usageMetadata": usage}
    return [reply] if "stream" in request.path else reply
