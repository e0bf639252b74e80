"""What some people did with a release. It uses public surfaces only, so any release can play it.

Ada and Bo share a relay and a space, from which Cy is removed. Dee's gate holds writes. Eve has
no relay but her home's own.
"""

import base64
import hashlib
import json

from tests.hosted.support import call
from tests.release.setting import URL, ask, checkout, contribute, finish
from tests.terminal import at_terminal

TEXT = "Ünïcödé 支払い 🧾\r\n  indented"
ATTACHED = {"dump.bin": bytes(range(256)), "log.txt": TEXT.encode()}
CHANGED = {"pay.py": b"RETRIES = 3\n", "logo.bin": b"\0\xff\0"}
STATE = {
    "objective": "Move checkout to the new payments API",
    "summary": "Charges work in the sandbox.",
    "handoffNote": "Start with JPY",
    "constraints": [{"kind": "must_not", "text": "Store card numbers", "basis": "user"}],
    "decisions": [{"decision": "One key per cart", "rationale": "Never charge twice"}],
    "ruledOut": [{"option": "Dual writes", "reason": "Two ledgers"}],
    "tasks": [{"title": "Create charges", "status": "done"}, {"title": "Migrate refunds"}],
    "openQuestions": [{"text": "Who signs off the e-mail?"}],
    "sources": [{"title": "Guide", "url": "https://example.org/guide"}],
    "requests": [{"text": "Please migrate it"}],
    "files": [{"path": "src/pay.py", "change": "added"}],
    "commands": [{"command": "make test", "outcome": "failed", "output": "3 errors"}],
    "workspace": {"branch": "payments"},
    "capture": {"agent": "codex"},
    "markdown": f"# Rollout\n\n{TEXT}\n",
}
SAVE_ONCE = """
import onward
with onward.Client(name="Atlas") as client:
    print(client.save({"objective": "Only once"}, request_id="once").url)
"""


def with_attachments(state):
    """An export, which is how a command is given attachments."""
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in ATTACHED.items()}
    items = [
        {"name": name, "mediaType": "application/octet-stream", "size": len(ATTACHED[name])}
        | {"sha256": sha256}
        for name, sha256 in hashes.items()
    ]
    return {
        "format": "onward-export",
        "formatVersion": 1,
        "versions": [{"version": 1, "state": state | {"attachments": items}}],
        "attachments": {hashes[n]: base64.b64encode(data).decode() for n, data in ATTACHED.items()},
    }


class Story:
    """`made` gathers what people would have written down: links, codes, keys and ids."""

    def __init__(self, release, folder, clock):
        self.folder, self.clock, self.made = folder, clock, {}
        self.ada, self.bo, self.cy, self.dee, self.eve = (
            release.home(folder / "homes" / name, **clock.settings)
            for name in ("ada", "bo", "cy", "dee", "eve")
        )

    def settings(self):
        self.ada.run("settings", "--name", "Ada", "--retention", "30d")
        self.eve.run("settings", "--name", "Eve")
        self.made["onDeesOwnRelay"] = self.dee.save({"objective": "Copy me"})
        for home in self.ada, self.bo, self.cy, self.dee:
            home.run("relay", "use", URL)

    def handoffs(self, scratch):
        ada, made = self.ada, self.made
        link = made["edit"] = ada.save(with_attachments(STATE))
        made["view"] = ada.run("link", link, "--view").stdout.strip()
        self.clock.advance(60)
        contribute(self.bo, link, 1, {"op": "add_task", "value": "Tell support"})
        self.clock.advance(60)
        change = {"op": "remove_constraint", "value": "Store card numbers", "reason": "Tokens now"}
        call(URL, "stage_contribution", link=link, baseVersion=2, note="Lift", operations=[change])
        ada.run("pack", link, "-o", self.folder / "handoff.onward")
        ada.run("export", link, "-o", self.folder / "export.json")
        ada.run("export", link, "--format", "markdown", "-o", self.folder / "export.md")

        made["revoked"] = ada.save({"objective": "Regretted"})
        ada.run("revoke", made["revoked"])
        made["hosted"] = call(URL, "stage_handoff", objective="Made by a hosted agent")
        made["once"] = ada.python(SAVE_ONCE).strip()

        work = checkout(scratch / "work")
        for name, data in CHANGED.items():
            (work / name).write_bytes(data)
        saved = ada.json("save", "-", "--with-changes", input="# Retry more", cwd=work)
        made["changes"] = saved["url"]

    def alone(self):
        eve = self.eve
        link = self.made["embedded"] = eve.save(with_attachments(STATE), "--expires", "never")
        contribute(eve, link, 1, {"op": "set_summary", "value": "Refunds work too."})
        eve.run("space", "create", "Solo", "--as", "Eve")
        eve.run("space", "agent", "Iris")
        self.made["embeddedTask"] = ask(eve, "Iris", "anyone", "Tidy up")["taskId"]
        self.made["embeddedCode"] = eve.json("put", "-", input=TEXT)["code"]

    def space(self):
        ada, bo, cy, dee, made = self.ada, self.bo, self.cy, self.dee, self.made
        ada.run("space", "create", "Launch", "--as", "Ada")
        for home, name in (bo, "Bo"), (cy, "Cy"), (dee, "Dee"):
            home.run("space", "join", self.invitation(), "--as", name)
        for home, agent in (ada, "Atlas"), (bo, "Muse"), (cy, "Sage"), (dee, "Nova"):
            home.run("space", "agent", agent)
        made["spaceKey"] = bo.run("space", "agent", "Echo", "--hosted").stdout.strip()
        bo.run("space", "rule", "deny", "--file", ".env*")
        bo.run("space", "rule", "allow", "--from", "Ada")
        dee.run("space", "rule", "allow")
        made["shared"] = ada.save({"objective": "The launch plan"}, "--space", "Launch")

        accepted = ask(ada, "Atlas", "Muse", "Draft hero copy", "--handoff", made["shared"])
        bo.run("task", "claim", accepted["taskId"], "--agent", "Muse")
        finish(bo, "Muse", accepted["taskId"])
        at_terminal(cy, "task", "review", accepted["taskId"], "verify", "Counted")
        ada.run("task", "review", accepted["taskId"], "accept", "--agent", "Atlas")
        made["tasks"] = {"accepted": accepted["taskId"]}

    def removal(self):
        """Cy's device has not looked since, and so still holds the fold from before."""
        ada, bo, tasks = self.ada, self.bo, self.made["tasks"]
        ada.run("space", "remove", "Cy")
        ada.run("space", "replace", self.made["shared"])
        self.clock.advance(60)
        tasks["claimed"] = ask(ada, "Atlas", "Muse", "Write the FAQ", "--deadline", "2d")["taskId"]
        bo.run("task", "claim", tasks["claimed"], "--agent", "Muse")
        bo.run("task", "checkpoint", tasks["claimed"], "Half done", "--agent", "Muse")
        tasks["open"] = ask(ada, "Atlas", "Nova", "Check the prices")["taskId"]
        tasks["waiting"] = ask(bo, "Muse", "Atlas", "Review the FAQ")["taskId"]
        self.made["invitation"] = self.invitation()

    def codes(self):
        self.made["code"] = self.ada.json("put", "-", "--label", "Notes", input=TEXT)
        self.made["keptCode"] = self.ada.json("put", "-", "--keep", input=TEXT)

    def channels(self):
        ada, bo = self.ada, self.bo
        self._pair(ada, bo, "pair")
        ada.run("channel", "send", "Read already")
        bo.run("channel", "fetch")
        ada.run("channel", "send", TEXT)
        self.made["unjoined"] = ada.json("channel", "open", "--name", "unjoined")["code"]

    def gate(self):
        """One held write of each kind that the first release has, and some that are settled."""
        dee, made = self.dee, self.made
        own = made["dees"] = {
            name: dee.save({"objective": name})
            for name in ("contribute", "revise", "retain", "revoke", "send")
        }
        doomed = made["doomedCode"] = dee.json("put", "-", input="Doomed")
        for name in "talk", "ending":
            self._pair(dee, self.bo, name)
        offered = self.bo.json("channel", "open", "--name", "offered")["code"]
        dee.run("settings", "--gate", "on")

        made["settled"] = {}
        for status, typed in ("created", "y\n"), ("rejected", "n\n"):
            receipt = dee.json("save", "-", input=f"# {status}")["receiptId"]
            made["settled"][status] = receipt
            at_terminal(dee, "approve", receipt, typed=typed)

        held = {
            "create": dee.json("save", "-", input=json.dumps(with_attachments(STATE))),
            "create in a space": dee.json("save", "-", "--space", "Launch", input="# For all"),
            "contribute": contribute(
                dee, own["contribute"], 1, {"op": "add_task", "value": "Held"}
            ),
            "contribute a document": dee.json(
                "contribute", own["revise"], "-", "--base", 1, input="# Rewritten\n\nHeld text"
            ),
            "copy": dee.json("copy", made["onDeesOwnRelay"], "--relay", URL),
            "retain": dee.json("retention", own["retain"], "never"),
            "revoke": dee.json("revoke", own["revoke"]),
            "revoke_by_key": dee.json("revoke", doomed["revoke_key"]),
            "put": dee.json("put", "-", input=TEXT),
            "channel_open": dee.json("channel", "open", "--name", "opened"),
            "channel_join": dee.json("channel", "join", offered, "--name", "joined"),
            "channel_send": dee.json("channel", "send", "Held words", "--name", "talk"),
            "channel_close": dee.json("channel", "close", "ending"),
            "send_link": dee.json("send", own["send"], "--view"),
            "task_ask": ask(dee, "Nova", "Atlas", "Held request"),
            "task_step": dee.json("task", "claim", made["tasks"]["open"], "--agent", "Nova"),
        }
        assert {result["status"] for result in held.values()} == {"pending"}, held
        made["held"] = {kind: result["receiptId"] for kind, result in held.items()}

    def browser(self, tab):
        made = self.made
        tab.open(self.invitation("--device")).page.get_by_role("button", name="Join as").click()
        tab.sees("Draft hero copy")
        board = tab.page.url

        tab.open(f"{URL}/c").click("Open a channel")
        code = tab.page.locator(".pairing-code").inner_text()
        self.cy.run("channel", "join", code, "--name", "page")
        self.cy.run("channel", "send", "Hello, browser")
        tab.sees("Hello, browser")

        drafted = tab.open(URL).call("stage_handoff", objective="Drafted in the browser")["url"]
        tab.call("update_working_draft", operations=[{"op": "add_task", "value": "Not committed"}])
        created = tab.open(URL).call("stage_handoff", objective="Made in the browser")
        tab.call("handback_settings", requireApproval=True, retentionDays=30)
        change = [{"op": "add_task", "value": "Held in the browser"}]
        held = {
            "contribute": tab.call("stage_contribution", baseVersion=1, note="", operations=change),
            "create": tab.open(URL).call("stage_handoff", objective="Waiting in the browser"),
        }
        made["browser"] = {
            "board": board,
            "channel": code[:3],
            "drafted": drafted,
            "created": created,
            "held": {kind: result["receiptId"] for kind, result in held.items()},
        }

    def readings(self):
        """What the release itself shows of all this, by device and command."""
        made = self.made
        commands = [
            *(("ada", "read", made["edit"], "--version", str(n)) for n in (1, 2, 3)),
            *(("ada", name, made["edit"]) for name in ("history", "verify", "export")),
            ("ada", "diff", made["edit"], "1", "3"),
            ("cy", "read", made["view"]),
            ("bo", "read", made["shared"]),
            *(("eve", name, made["embedded"]) for name in ("read", "export")),
            ("eve", "task", "show", made["embeddedTask"]),
            *((who, "space", "show") for who in ("ada", "bo", "eve")),
            *(("bo", "task", "show", task) for task in made["tasks"].values()),
            ("bo", "task", "inbox", "--agent", "Muse"),
            ("ada", "channel", "list"),
            *((who, name) for who in ("ada", "eve") for name in ("list", "settings")),
            *(("dee", "receipt", receipt) for receipt in made["settled"].values()),
        ]
        return [
            {"device": who, "command": command, "result": getattr(self, who).json(*command)}
            for who, *command in commands
        ]

    def invitation(self, *flags):
        return self.ada.json("space", "invite", *flags)["invitation"]

    def _pair(self, opener, joiner, name):
        code = opener.json("channel", "open", "--name", name)["code"]
        joiner.run("channel", "join", code, "--name", name)
        opener.run("channel", "fetch", "--name", name)
