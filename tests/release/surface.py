"""Every name that a program may rely on. `python -m tests.release.surface` pins them anew."""

import inspect
import typing
from pathlib import Path

import click

import onward
from onward.core.operations import OPERATIONS
from onward.server.app import routes
from onward.server.config import Config
from onward.tools import page
from onward.tools.table import TOOLS
from scripts.generated import contexts

PINNED = Path(__file__).with_name("public.txt")


def surface():
    return sorted({*_python(), *_commands(), *_tools(), *_routes()})


def pinned():
    """A released line stays as it was, beside the line that it has grown into."""
    released = PINNED.parent.glob("stored/*/public.txt")
    lines = (line for path in released for line in path.read_text(encoding="utf-8").splitlines())
    return sorted({*surface(), *lines})


def _python():
    for name in onward.__all__:
        kind = getattr(onward, name)
        fields = typing.get_type_hints(kind)
        yield f"python {name}: {' '.join(each for each in fields if each[0] != '_')}".rstrip(": ")
        for method, function in inspect.getmembers(kind, inspect.isfunction):
            if name != "Client" and (method[0] != "_" or method == "__init__"):
                bare = [
                    each.replace(annotation=each.empty)
                    for each in inspect.signature(function).parameters.values()
                ]
                yield f"python {name}.{method}{inspect.Signature(bare)}"


def _commands():
    for context in contexts():
        words = [
            "|".join(each.opts) if isinstance(each, click.Option) else each.name.upper()
            for each in context.command.params
        ]
        yield " ".join(["command", context.command_path, *words])


def _tools():
    tools = [
        (where, tool.name, tool.input_schema, tool.output_schema)
        for tool in TOOLS
        for where in tool.surfaces
    ]
    tools += [("page", t["name"], t["inputSchema"], t["outputSchema"]) for t in page.descriptors()]
    for where, name, given, result in tools:
        required = given.get("required", ())
        arguments = [each + "?" * (each not in required) for each in given.get("properties", ())]
        yield f"tool {name} on {where}({', '.join(arguments)})"
        yield f"tool {name} on {where} gives {' '.join(sorted(result['properties']))}"
    yield from (f"operation {name}" for name in OPERATIONS)


def _routes():
    for route in routes(Config(database="")):
        yield f"route {route.path} {' '.join(sorted(route.methods or ()))}".rstrip()


if __name__ == "__main__":
    PINNED.write_text("\n".join(pinned()) + "\n", encoding="utf-8")
