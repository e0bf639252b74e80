"""The one error type. Each surface renders it once."""

from typing import Any, Self


class Refusal(Exception):
    """Something was not done: `reason` is for programs, `message` ends with what to do next.

    With `maybeDone` among the `details`, an answer was lost, and it may have been done.
    """

    def __init__(self, reason: str, message: str, /, **details: Any) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.details = details

    @classmethod
    def from_result(cls, result: dict[str, Any]) -> Self:
        details = {k: v for k, v in result.items() if k not in ("status", "reason", "message")}
        return cls(result["reason"], result["message"], **details)

    def __str__(self) -> str:
        lines = [self.message]
        for name, rows in self.details.items():
            if rows and isinstance(rows, list):
                lines += [] if name == "problems" else [f"{name.capitalize()}:"]
                lines += [f"  - {row}" for row in rows]
        return "\n".join(lines)

    def as_result(self) -> dict[str, Any]:
        return {"status": "refused", "reason": self.reason, "message": self.message, **self.details}


def maybe_done(refusal: Refusal, advice: str) -> Refusal:
    """The same refusal, of a write whose outcome is unknown."""
    if refusal.details.get("maybeDone"):
        return refusal
    return Refusal(refusal.reason, f"{refusal.message} {advice}", **refusal.details, maybeDone=True)


def unless_refused(result: dict[str, Any]) -> dict[str, Any]:
    if result.get("status") == "refused":
        raise Refusal.from_result(result)
    return result
