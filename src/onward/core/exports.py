"""Exports: plain JSON files that hold a handoff, ours and Handback's."""

import base64
from typing import Any, NamedTuple

import msgspec

from onward.core.entry import newer_format, sha256
from onward.core.refusal import Refusal
from onward.core.state import Json
from onward.core.unknown import carried_remarks

EXPORT_FORMAT = "onward-export"
EXPORT_VERSION = 1
PACK_FORMAT = "onward-pack"
HANDBACK_FORMAT = "handback-portable-v1"


class Imported(NamedTuple):
    """State that is not yet checked, the bytes of its attachments, and remarks for the user.

    `carried` state comes from a handoff, so a newer release's fields in it are kept, not refused.
    """

    state: Any
    attachments: tuple[bytes, ...] = ()
    remarks: tuple[str, ...] = ()
    carried: bool = False

    def attach(self, name: str, data: bytes, media_type: str) -> "Imported":
        """It takes the place of any attachment with the same name."""
        item = {"name": name, "mediaType": media_type, "size": len(data), "sha256": sha256(data)}
        others = [each for each in self.state.get("attachments", ()) if each["name"] != name]
        state = self.state | {"attachments": [*others, item]}
        return self._replace(state=state, attachments=(*self.attachments, data))


class _Version(msgspec.Struct):
    version: int
    state: Json


class _Export(msgspec.Struct):
    versions: list[_Version]
    attachments: dict[str, bytes] = {}


def make_export(versions: list[Json], attachments: dict[str, bytes]) -> Json:
    return {
        "format": EXPORT_FORMAT,
        "formatVersion": EXPORT_VERSION,
        "versions": versions,
        "attachments": {key: base64.b64encode(data).decode() for key, data in attachments.items()},
    }


def import_json(value: Any) -> Imported:
    """The state in an export of either kind. Any other JSON is taken as state itself."""
    if not isinstance(value, dict) or "format" not in value:
        return Imported(value)
    if value["format"] == HANDBACK_FORMAT:
        return Imported(value.get("state"))
    if value["format"] != EXPORT_FORMAT:
        raise Refusal(
            "unknown_format",
            f"This file's format is not one that Onward reads. It takes handoff state as JSON, "
            f"{EXPORT_FORMAT}, {HANDBACK_FORMAT} or a Markdown note.",
        )
    if isinstance(version := value.get("formatVersion"), int) and version > EXPORT_VERSION:
        raise newer_format(f"This export is in format {version}")
    try:
        export = msgspec.convert(value, _Export)
        latest = max(export.versions, key=lambda each: each.version)
    except ValueError as error:
        raise Refusal(
            "invalid_input", f"This export is damaged ({error}). Export the handoff again."
        ) from None
    remark = (
        f"The new handoff starts from version {latest.version} of the export. "
        "To move a handoff with its history, use `onward pack`."
    )
    remarks: tuple[str, ...] = (remark,) if len(export.versions) > 1 else ()
    remarks += carried_remarks(latest.state)
    return Imported(latest.state, tuple(export.attachments.values()), remarks, carried=True)
