"""An editor starts the server in the home folder, and names the project as an MCP root."""

import mcp_types as types
import pytest

from tests.mcp_agent import stdio_agent
from tests.resume.support import Repo, claude_transcript

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:The roots capability")]


def naming(folders):
    async def list_roots(_):
        if not folders:
            return types.ErrorData(code=types.INTERNAL_ERROR, message="No project is open.")
        return types.ListRootsResult(roots=[types.Root(uri=each.as_uri()) for each in folders])

    return list_roots


async def taken(agent):
    made = await agent.capture_handoff(agent="claude")
    return (await agent.read_handoff(link=made["reference"], sections=["requests"]))["requests"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_tools_follow_the_open_project(
    home, user, tmp_path, origin, sender, monkeypatch, mode
):
    other = Repo(tmp_path / "é #2 100%", origin.folder)
    for repo in (sender, other):
        claude_transcript(user, repo.folder, [f"Asked in {repo.folder.name}"])
    monkeypatch.chdir(user)
    folders = [tmp_path / "gone", sender.folder]
    async with stdio_agent(home, mode=mode, list_roots_callback=naming(folders)) as agent:
        assert (await taken(agent))[0]["text"] == "Asked in sender"
        folders[:] = [other.folder]
        assert (await taken(agent))[0]["text"] == "Asked in é #2 100%"
        other.write({"new.txt": "from the editor\n"})
        made = await agent.stage_handoff(objective="Go on", withChanges=True)
        diff = await agent.read_handoff(link=made["url"], attachment="changes.diff")
        assert "+from the editor" in diff["text"]


async def test_a_server_started_in_the_project_stays_there(
    home, user, sender, receiver, monkeypatch
):
    claude_transcript(user, sender.folder, ["Asked in sender"])
    monkeypatch.chdir(sender.folder / "src")
    folders = [receiver.folder, sender.folder]
    async with stdio_agent(home, mode="legacy", list_roots_callback=naming(folders)) as agent:
        assert (await taken(agent))[0]["text"] == "Asked in sender"
        folders.clear()
        assert (await taken(agent))[0]["text"] == "Asked in sender"
