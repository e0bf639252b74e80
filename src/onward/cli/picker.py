"""What a person at a terminal is asked before a transcript leaves: which one, and whether."""

import itertools
import time
from collections.abc import Sequence
from pathlib import Path

import click

from onward.capture.source import Conversation, Transcript
from onward.cli.output import say
from onward.cli.terminal import show_whole
from onward.core.refusal import Refusal
from onward.core.text import excerpt

_TRANSCRIPTS = 9
_CONVERSATIONS = 30


def pick_transcript(folder: Path, agent: str | None) -> Transcript:
    # The readers are slow to import, and saving a note needs none.
    from onward.capture import choosing
    from onward.capture.readers import FORMATS

    titled = (
        (each, title)
        for each in choosing.find_transcripts(folder, agent)
        if (title := choosing.opening(each))
    )
    if not (found := list(itertools.islice(titled, _TRANSCRIPTS))):
        raise choosing.none_found(folder, agent)
    say(f"Transcripts for {folder}, newest first:")
    for number, (each, title) in enumerate(found, 1):
        say(f"{number:>3}  {_when(each.updated)}  {FORMATS[each.agent].title:<11}  {title}")
    return found[_number(len(found)) - 1][0]


def pick_conversation(conversations: Sequence[Conversation]) -> Conversation:
    say(f"This file holds {len(conversations):,} conversations, newest first:")
    for number, each in enumerate(conversations[:_CONVERSATIONS], 1):
        say(f"{number:>3}  {_when(each.updated)}  {excerpt(each.title, 56) or 'untitled'}")
    if len(conversations) > _CONVERSATIONS:
        say("For an older one, run this again with --conversation and words from its title.")
    return conversations[_number(min(len(conversations), _CONVERSATIONS)) - 1]


def _number(count: int) -> int:
    number: int = click.prompt("Which one?", 1, type=click.IntRange(1, count), err=True)
    return number


def _when(seconds: float) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
    except (OverflowError, OSError, ValueError):
        return " " * 16


def confirm(preview: str, remarks: Sequence[str], question: str) -> None:
    """Show all of `preview`. Returns only if the person agrees."""
    show_whole(preview)
    for remark in remarks:
        say(remark)
    if not click.confirm(question, err=True):
        raise Refusal("declined", "Nothing was saved.")
