"""A shorter form of an input schema. Some programs send every schema with every model request.

It allows whatever the whole schema does. Calls are still checked against the whole one, and a
refusal names the limit that was passed.
"""

from onward.core.state import Json

_LIMITS = {"minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum", "pattern"}
# Fields of items that Onward fills in, from a transcript or a file.
_FILLED_IN = {
    "id",
    "change",
    "movedTo",
    "outcome",
    "output",
    "mediaType",
    "size",
    "sha256",
    "caveat",
}
_FILLED_IN |= {"session", "conclusion", "digest"}
_MOST_VALUES = 24


def lean(schema: Json) -> Json:
    said: set[str] = set()

    def shortened(node: Json, is_item: bool = False) -> Json:
        short = {key: rule for key, rule in node.items() if key not in _LIMITS and rule != []}
        short.pop("additionalProperties", None)
        if (description := short.pop("description", "")) and description not in said:
            said.add(short.setdefault("description", description))
        if len(short.get("enum", ())) > _MOST_VALUES:
            short["description"] = f"{description} One of {_braced(short.pop('enum'))}".lstrip()
        if "items" in short:
            short["items"] = shortened(short["items"], is_item=True)
        if "properties" in short:
            unlisted = _FILLED_IN - set(node.get("required", ())) if is_item else ()
            fields = short["properties"].items()
            short["properties"] = {
                key: shortened(one) for key, one in fields if key not in unlisted
            }
        return short

    return shortened(schema)


def _braced(names: list[str]) -> str:
    """add_a, add_b, remove_a and remove_b as {add,remove}_{a,b}."""
    verbs: dict[str, list[str]] = {}
    for verb, _, noun in (name.partition("_") for name in names):
        verbs.setdefault(noun, []).append(verb)
    nouns: dict[tuple[str, ...], list[str]] = {}
    for noun, its_verbs in verbs.items():
        nouns.setdefault(tuple(its_verbs), []).append(noun)
    return ", ".join(
        "_".join(words[0] if len(words) == 1 else f"{{{','.join(words)}}}" for words in pair)
        for pair in nouns.items()
    )
