"""`wire.Relay` as one function, which gets each call's name and arguments."""

from typing import Any

from onward.core.wire import LogInfo, NewLog, NewSlot, Page, Range, Sealed, SlotInfo, SlotText


class Forwarding:
    async def forward(self, name: str, *arguments: Any) -> Any:
        raise NotImplementedError

    async def create(self, log_id: str, new: NewLog) -> LogInfo:
        info: LogInfo = await self.forward("create", log_id, new)
        return info

    async def append(self, log_id: str, token: str, seq: int, entry: Sealed) -> LogInfo:
        info: LogInfo = await self.forward("append", log_id, token, seq, entry)
        return info

    async def read(self, log_id: str, token: str, span: Range) -> Page:
        page: Page = await self.forward("read", log_id, token, span)
        return page

    async def part(self, log_id: str, token: str, seq: int, index: int) -> bytes:
        data: bytes = await self.forward("part", log_id, token, seq, index)
        return data

    async def retain(self, log_id: str, token: str, ttl: int | None) -> LogInfo:
        info: LogInfo = await self.forward("retain", log_id, token, ttl)
        return info

    async def delete(self, log_id: str, token: str) -> None:
        await self.forward("delete", log_id, token)

    async def put_slot(self, new: NewSlot) -> SlotInfo:
        info: SlotInfo = await self.forward("put_slot", new)
        return info

    async def take_slot(self, code: str) -> SlotText:
        text: SlotText = await self.forward("take_slot", code)
        return text

    async def revoke_slot(self, revoke_key: str) -> None:
        await self.forward("revoke_slot", revoke_key)

    async def aclose(self) -> None:
        """The service is the server's to close."""
