"""The tools that write handoffs, and the settings that govern them."""

from collections.abc import Mapping
from typing import Any

from onward.actions import gate, receipts
from onward.actions.contributing import Contribute
from onward.actions.documents import Save
from onward.actions.settings import Configure
from onward.core.exports import Imported
from onward.core.results import Receipt
from onward.core.state import SECTIONS, Json
from onward.tools import arguments
from onward.tools.tool import Session, Tool, writes


def saving(given: Mapping[str, Any]) -> Json:
    """The options of a save, from the arguments of any tool that makes one."""
    names = {
        "retentionDays": "retention",
        "note": "note",
        "space": "space",
        "withChanges": "with_changes",
        "since": "since",
        "requestId": "request_id",
    }
    return {option: given[name] for name, option in names.items() if name in given}


def authored(given: Mapping[str, Any]) -> Json:
    return {name: value for name, value in given.items() if name in SECTIONS}


async def _stage_handoff(session: Session, given: arguments.StageHandoff) -> Json:
    return await session.submit(Save(document=Imported(authored(given)), **saving(given)))


async def _get_receipt(session: Session, given: arguments.GetReceipt) -> Json:
    asked = given.get("receiptId", "").strip()
    if found := receipts.find(session.device.keyring, asked or session.last_receipt):
        return found | {"status": "created"} if found["status"] == "committed" else found
    if asked:
        return {"status": "none", "message": "This device has no write with that receiptId."}
    return {
        "status": "none",
        "message": "This process has staged nothing, or its last staging was refused. "
        "For a write from before a restart, pass its receiptId.",
    }


async def _settings(session: Session, given: arguments.ChangeSettings) -> Json:
    change = Configure(
        retention=given.get("retentionDays"), require_approval=given.get("requireApproval")
    )
    await gate.submit(session.device, change)
    now = session.device.settings
    live = {"retentionDays": now.retention_days, "requireApproval": now.require_approval}
    return {"status": "ok", "settings": live}


STAGE_HANDOFF = Tool(
    "stage_handoff",
    "Hand off this work",
    "Save where the work stands as a new encrypted handoff, for an agent that lacks this "
    "conversation. On status created, give the person the url verbatim, with the key after '#'. On "
    "pending, there is no link until they approve. To add to a handoff, use stage_contribution.",
    arguments.StageHandoff,
    (Receipt,),
    _stage_handoff,
)
STAGE_CONTRIBUTION = Tool(
    "stage_contribution",
    "Add a version to a handoff",
    "Write the next version of a handoff that you have read. The operations apply whole or not at "
    'all. Example: [{"op":"set_task_status","value":"Write tests","status":"done"}]. Change or '
    "remove a constraint only if the person said to. On reason stale_base, read the changes and "
    "call again with currentVersion.",
    arguments.StageContribution,
    (Receipt, arguments.StaleBase),
    writes(Contribute),
    idempotent=True,
)
GET_RECEIPT = Tool(
    "get_handoff_receipt",
    "Check on a write",
    "Say what became of a write: created (saved), pending (a person has yet to approve), rejected "
    "(they said no), refused (approved too late) or none.",
    arguments.GetReceipt,
    (Receipt, arguments.StaleBase),
    _get_receipt,
    read_only=True,
    reaches_relay=False,
)
SETTINGS = Tool(
    "handback_settings",
    "Read or tighten settings",
    "Read this device's settings, or change them when the person asks. While the gate is on, each "
    "write waits for a person, and only they can change a setting.",
    arguments.ChangeSettings,
    (arguments.SettingsResult,),
    _settings,
    idempotent=True,
    reaches_relay=False,
)
