"""The arguments and results of the handoff tools. The page's tools take those without `link`."""

from typing import Annotated, Literal, Required, TypedDict

from msgspec import Meta

from onward.core.budgets import MAX_TOKENS, MIN_TOKENS
from onward.core.operations import Operations
from onward.core.overview import Overview
from onward.core.results import Access, Expiry, Listed, Version
from onward.core.retention import MAX_DAYS
from onward.core.search import Passage
from onward.core.state import MAX_ITEMS, SECTIONS, Authored, Name, Text, about

RetentionDays = Annotated[
    int,
    Meta(ge=0, le=MAX_DAYS),
    about("Days to keep a handoff; 0 is until revoked."),
]
RequestId = Annotated[
    str,
    Meta(max_length=200),
    about("Any unique text; a repeat with it makes nothing twice."),
]
Offset = Annotated[int, Meta(ge=0), about("The last page's nextOffset.")]
NextOffset = Annotated[int, about("Present while more remains. Pass it as offset.")]
SectionName = Annotated[str, Meta(extra_json_schema={"enum": list(SECTIONS)})]


class Linked(TypedDict):
    link: Annotated[
        str,
        about("The whole link, with its key after '#', or a reference or code."),
    ]


class WithChanges(TypedDict, total=False):
    withChanges: Annotated[bool, about("Attach this checkout's unpushed and uncommitted work.")]
    since: Annotated[str, about("Attach the work after this commit, pushed or not.")]


class StageHandoff(Authored, total=False):
    openQuestions: Annotated[
        list[Name], Meta(max_length=MAX_ITEMS), about("What is still undecided.")
    ]
    retentionDays: RetentionDays
    requestId: RequestId


class GetReceipt(TypedDict, total=False):
    receiptId: Annotated[str, about("Omit it for your last write.")]


class Reading(TypedDict, total=False):
    sections: Annotated[list[SectionName], about("Omit it to read all.")]
    offset: Offset
    version: Annotated[int, Meta(ge=1), about("Omit it for the latest.")]
    attachment: Annotated[str, about("An attachment's name, to read its text.")]
    budget: Annotated[
        int,
        Meta(ge=MIN_TOKENS, le=MAX_TOKENS),
        about("To continue the work: a briefing within this many tokens, such as 8000."),
    ]
    query: Annotated[str, about("Words to search all of it for.")]


class Contribution(TypedDict, total=False):
    baseVersion: Required[Annotated[int, Meta(ge=1), about("The version that you read.")]]
    note: Required[Annotated[Text, about("What this version changes, for the history.")]]
    operations: Required[Operations]
    rebase: Annotated[
        bool,
        about("Merge with others' changes, unless they overlap."),
    ]
    requestId: RequestId


class Paged(TypedDict, total=False):
    offset: Offset


class ListHandoffs(Paged, total=False):
    here: Annotated[bool, about("Only this project's.")]
    search: Annotated[str, about("Only those with all these words.")]


class ChangeSettings(TypedDict, total=False):
    retentionDays: RetentionDays
    requireApproval: Annotated[bool, about("true turns the gate on. false is always refused.")]


class ReadHandoff(Linked, Reading):
    pass


class StageContribution(Linked, Contribution):
    pass


class GetHistory(Linked, Paged):
    pass


class ReadResult(TypedDict):
    notice: str
    version: int
    currentVersion: Annotated[int, about("The baseVersion for the next contribution.")]
    seal: str
    written: Version
    access: Access
    expiresAt: Expiry
    checked: Annotated[str, about("How much of the history was checked for this read.")]
    nextOffset: NextOffset
    overview: Annotated[Overview, about("The start of what later pages hold in full.")]
    attachment: str
    text: Annotated[str, about("A page of the attachment. Join the pages as they are.")]
    checkout: Annotated[list[str], about("How this folder differs from the handoff's workspace.")]
    remaining: Annotated[list[str], about("The sections that are not yet read to their end.")]
    cut: Annotated[
        str,
        about(
            "The section whose last text or item goes on at the start of the next page. "
            "Join the parts; those of an item share its id."
        ),
    ]


class Excerpts(TypedDict):
    briefing: Annotated[str, about("With budget: Markdown. Join the pages as they are.")]
    passages: Annotated[list[Passage], about("With query: the best first.")]


class StaleBase(TypedDict):
    currentVersion: int
    changes: Annotated[list[str], about("On stale_base: what changed since baseVersion.")]
    conflicts: Annotated[list[str], about("The changes that yours would overwrite.")]


class HistoryResult(TypedDict):
    notice: str
    currentVersion: int
    versions: Annotated[list[Version], about("Newest first.")]
    nextOffset: NextOffset


class ListResult(TypedDict):
    notice: str
    handoffs: list[Listed]
    nextOffset: NextOffset
    warnings: list[str]


class GateSettings(TypedDict):
    retentionDays: RetentionDays
    requireApproval: bool


class SettingsResult(TypedDict):
    status: Literal["ok"]
    settings: GateSettings
