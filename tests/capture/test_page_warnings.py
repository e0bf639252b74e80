"""The page finds the secrets that Python does, and warns without changing the text."""

import json

from onward.core.secrets import find, warnings
from tests.browser import *  # noqa: F403
from tests.browser import deno
from tests.capture.formats import TOKEN
from tests.capture.test_secrets import ORDINARY, SECRETS
from tests.page.support import contribute, op, read

RUN = """
import { find, warnings } from "./src/core/secrets.ts";
const texts = JSON.parse(Deno.readTextFileSync(Deno.args[0]));
console.log(JSON.stringify([texts.map(find), warnings({ texts: texts.slice(0, 20) })]));
"""


def test_both_languages_find_the_same(tmp_path):
    texts = [around.format(secret) for around, secret in SECRETS] + ORDINARY
    texts += [json.dumps(text) for text in texts]
    (path := tmp_path / "texts.json").write_text(json.dumps(texts))
    found, warned = json.loads(deno("eval", "--frozen-lockfile", RUN, str(path)).stdout)
    assert found == [[each._asdict() for each in find(text)] for text in texts]
    assert warned == warnings({"texts": texts[:20]})


def test_an_agents_and_a_persons_writes_warn_and_stay_as_written(tab, server):
    result = tab.open(server.url).call("stage_handoff", objective=f"Deploy with {TOKEN}")
    assert "1 secret: GitHub token in objective" in result["warnings"][-1]
    tab.sees("GitHub token in objective")
    assert tab.accessibility_findings() == []
    tab.click("Dismiss the warning")
    assert read(tab)["objective"] == f"Deploy with {TOKEN}"
    assert "warnings" not in contribute(tab, 1, op("add_task", "Tell support"))

    tab.go_to("Draft")
    tab.field("Task 1").fill(f"Use {TOKEN}")
    tab.click("Review 1 change", "Commit")
    tab.sees("GitHub token in operations[1]")
    tab.click("Dismiss the warning")

    tab.call("handback_settings", requireApproval=True)
    held = contribute(tab, 3, op("add_task", "Log in with password: s3cretPw9"))
    assert held["status"] == "pending" and "password in operations[1]" in held["warnings"][0]
    tab.sees("password in operations[1]")


def test_a_code_warns(tab, server):
    tab.open(f"{server.url}/codes").field("Text").fill(f"Use {TOKEN}")
    tab.click("Make the code")
    tab.sees("GitHub token in the text")
