"""A project's recent work, from the handoffs that this device knows and the agents' transcripts.

Sessions and handoffs are one piece of work if one took the other in: a handoff that a session was
saved to, or a session that was started on a briefing.
"""

import heapq
import math
import time
from collections.abc import Callable, Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from onward.capture import choosing, resume_prompt, transcripts
from onward.capture.merge import merged
from onward.capture.source import Transcript
from onward.capture.stopping import is_go_ahead
from onward.client import known, mine, outlines
from onward.client.device import Device
from onward.client.listing import Project, rivals
from onward.core.refusal import Refusal
from onward.core.spans import DAY, ago
from onward.core.state import title_of
from onward.core.text import excerpt


class Work(NamedTuple):
    """One piece of work. `agent` and `session` are those that it stopped in.

    `device` is empty for this one, and otherwise a `paired` one's name or what the signer calls
    itself. `reference` is empty if it was never saved. It is `unsaved` if `transcript` has more
    than the handoff. A `rival` is the same work as another device continued it.
    """

    title: str
    agent: str
    session: str
    sessions: frozenset[str]
    updated: float
    unfinished: bool
    device: str = ""
    branch: str = ""
    reference: str = ""
    transcript: Transcript | None = None
    unsaved: bool = False
    scripted: bool = False
    paired: bool = False
    rival: "Work | None" = None

    @property
    def age(self) -> str:
        return ago(time.time() - self.updated)

    @property
    def source(self) -> str:
        name = excerpt(self.device, 40)
        return (
            f"from your device {name}" if self.paired else f"from another device, signed “{name}”"
        )

    @property
    def described(self) -> str:
        facts = [
            excerpt(self.agent, 40),
            self.device and self.source,
            self.branch and f"on {excerpt(self.branch, 40)}",
            self.age,
            "unfinished" if self.unfinished else "nothing left open",
            self.reference and f"saved as {self.reference}",
        ]
        return f"“{excerpt(self.title, 120)}” ({', '.join(filter(None, facts))})"


Read = Callable[[Transcript], transcripts.Capture]


def _without_conversation(transcript: Transcript) -> transcripts.Capture:
    return transcripts.capture_transcript(transcript, transcripts.Options(False))


def recent_work(
    device: Device,
    folder: Path,
    *,
    within: float | None = None,
    but_session: str = "",
    read: Read = _without_conversation,
) -> Iterator[Work]:
    """Newest first, back to `within` seconds ago. A transcript is read only once it is reached.

    The transcript of `but_session` is left out.
    """
    since = time.time() - within if within else -math.inf
    found = takewhile(lambda each: each.updated >= since, choosing.find_transcripts(folder))
    local = [each for each in found if not but_session or each.session != but_session]
    finder = _Finder(device, local)
    # Each row is the time negated, its turn among equal times, and what is there.
    turns = count()
    waiting: list[tuple[float, int, str | Transcript | Work]] = [
        *(
            (-finder.saved[each].outline.time / 1000, next(turns), each)
            for each in finder.of(folder)
        ),
        *((-each.updated, next(turns), each) for each in local),
    ]
    heapq.heapify(waiting)
    seen: set[str] = set()
    while waiting and -waiting[0][0] >= since:
        *_, item = heapq.heappop(waiting)
        if isinstance(item, Transcript):
            # Reading it may show that the work is older than the file.
            if item.session not in seen and (work := finder.in_transcript(item, read)):
                heapq.heappush(waiting, (-work.updated, -next(turns), work))
            continue
        work = finder.in_handoff(item) if isinstance(item, str) else item
        if work.session not in seen and work.reference not in seen:
            yield work
        seen.update(work.sessions, filter(None, [work.reference]))


def beside(device: Device, folder: Path, work: Work) -> Work | None:
    """The latest that another of my devices left unfinished that day, unless `work` has it."""
    if not mine.own(device.keyring):
        return None
    finder = _Finder(device, [])
    found = (finder.in_handoff(each) for each in finder.of(folder) if each != work.reference)
    others = (each for each in found if each.paired and each.device != work.device)
    apart = [each for each in others if each.session not in work.sessions]
    latest = max(apart, key=lambda each: each.updated, default=None)
    return latest if latest and latest.unfinished and work.updated - latest.updated < DAY else None


class _Finder:
    def __init__(self, device: Device, local: list[Transcript]) -> None:
        self.saved = {
            reference: each
            for reference, each in known.by_reference(device.keyring).items()
            if each.outline.time and not (each.gone or each.overdue)
        }
        self._signers = mine.signers(device)
        self._rivals: dict[str, str] = {}
        for reference, rival in rivals(device.keyring, self.saved).items():
            # Continuing either one is the choice.
            if (
                rival in self.saved
                and self.saved[reference].outline.rival[1] == self.saved[rival].hash
            ):
                self._rivals |= {reference: rival, rival: reference}
        self._local = {each.session: each for each in reversed(local) if each.session}
        by_age = sorted(self.saved.items(), key=lambda pair: pair[1].outline.time)
        self._saved_to = {session: ref for ref, each in by_age for session in each.outline.digests}

    def of(self, folder: Path) -> list[str]:
        """The references of the project's handoffs."""
        return list(Project(folder).own(self.saved, self._local))

    def in_handoff(self, reference: str) -> Work:
        """With the other one, if two devices continued it apart and the user has yet to choose."""
        rival = self._rivals.get(reference)
        return self._saved_work(reference)._replace(
            rival=self._saved_work(rival) if rival else None
        )

    def _saved_work(self, reference: str) -> Work:
        outline = self.saved[reference].outline
        writer = mine.writer(outline, self._signers)
        is_mine = bool(writer and not writer.removed)
        device = writer.name if writer and is_mine else outline.author or "unnamed"
        return Work(
            title=self.saved[reference].title,
            agent=outline.agent,
            session=outline.session,
            sessions=frozenset(outline.digests),
            updated=outline.time / 1000,
            unfinished=outline.unfinished,
            device="" if writer and writer.is_this else device,
            paired=is_mine,
            branch=outline.branch,
            reference=reference,
            transcript=self._local.get(outline.session),
        )

    def in_transcript(self, transcript: Transcript, read: Read) -> Work | None:
        """None if nothing was asked in it, or it cannot be read."""
        try:
            captured = read(transcript)
        except (Refusal, OSError):
            return None
        if not ("requests" in captured.state or captured.briefing):
            return None
        own, state = outlines.of_state(captured.state), captured.state
        digest, reference = own.digests[own.session], self._saved_to.get(own.session, "")
        if reference and self.saved[reference].outline.digests[own.session] == digest:
            return self.in_handoff(reference)
        if captured.briefing:
            briefing = resume_prompt.briefings() / captured.briefing
            if earlier := resume_prompt.state_told(briefing):
                state = merged(earlier, state)
            reference = reference or resume_prompt.origin_of(briefing).reference
        reference = reference or captured.continues
        outline, saved = outlines.of_state(state), self.saved.get(reference)
        # "Continue" says nothing of the work, and a handoff that has it does.
        asked = state.get("requests", ())
        is_vague = all(is_go_ahead(each["text"]) for each in asked)
        return Work(
            title=saved.title if saved and is_vague else title_of(state),
            agent=own.agent,
            session=own.session,
            sessions=frozenset({*outline.digests, *(saved.outline.digests if saved else ())}),
            # A program also writes to its transcript when it is only closed.
            updated=min(transcript.updated, resume_prompt.first_told(own.session, digest)),
            unfinished=outline.unfinished,
            branch=saved.outline.branch if saved else "",
            reference=reference if saved else "",
            transcript=transcript,
            unsaved=True,
            scripted=transcript.scripted and not (saved or captured.briefing),
        )
