"""What the page's tests share."""

import json

import apsw

BOX = "Link, code, invitation or note"
STATE = {
    "objective": "Move checkout to the new payments API",
    "constraints": [{"kind": "must_not", "text": "Store card numbers", "basis": "user"}],
    "summary": "Charges work in the sandbox.",
    "tasks": [{"title": "Create charges", "status": "done"}, {"title": "Migrate refunds"}],
    "decisions": [{"decision": "One key per cart", "rationale": "Never charge twice"}],
    "openQuestions": ["Who signs off the e-mail?"],
    "markdown": "# Rollout\n\nFirst staff.\n\nThen a tenth.\n\nThen everyone.\n",
}
HOSTILE = (
    "<script>window.ran=1</script><img src=/probe onerror=window.ran=1> [a](javascript:ran=1) "
    "[b](java&#115;cript:ran=1) [c](data:text/html,x) <javascript:ran=1> ![d](/probe) "
    "[e](/probe)\n\n"
    "<iframe src=/probe></iframe>\n\n<style>*{display:none}</style>\n\n![f][r]\n\n[r]: /probe"
)


def created(tab, server, **state):
    """The link of a handoff that the tab's agent made, and that the tab now shows."""
    result = tab.open(server.url).call("stage_handoff", **(state or STATE))
    assert result["status"] == "created", result
    return result["url"]


def op(name, value, **fields):
    return {"op": name, "value": value, **fields}


def contribute(tab, base, *operations, note="Advance", **more):
    return tab.call(
        "stage_contribution", baseVersion=base, note=note, operations=list(operations), **more
    )


def update(tab, *operations):
    return tab.call("update_working_draft", operations=list(operations))


def read(tab, **arguments):
    return tab.call("read_handoff", maxChars=100_000, **arguments)


def id_of(link):
    return link.partition("#")[0].rpartition("/")[2]


def in_database(server, statement, *values):
    """Change the relay's files behind its back, as a dishonest operator could."""
    database = apsw.Connection(str(server.folder / "relay.db"))
    try:
        database.set_busy_timeout(10_000)
        return list(database.execute(statement, values))
    finally:
        database.close()


def entry_key(server, link, version):
    [(number,)] = in_database(server, "SELECT number FROM logs WHERE id = ?", id_of(link))
    keys = in_database(server, "SELECT key FROM entries WHERE key >> 20 = ? ORDER BY key", number)
    return keys[version - 1][0]


def flip_a_bit(server, link, version, column):
    key = entry_key(server, link, version)
    [(blob,)] = in_database(server, f"SELECT {column} FROM entries WHERE key = ?", key)
    altered = blob[:-1] + bytes([blob[-1] ^ 1])
    in_database(server, f"UPDATE entries SET {column} = ? WHERE key = ?", altered, key)


def hand_over(tab, event, text):
    tab.page.evaluate(
        """([kind, text]) => {
          const data = new DataTransfer();
          if (kind === "drop") data.items.add(new File([text], "export.json"));
          else data.setData("text/plain", text);
          document.body.dispatchEvent(kind === "drop"
            ? new DragEvent(kind, { dataTransfer: data, bubbles: true })
            : new ClipboardEvent(kind, { clipboardData: data, bubbles: true }));
        }""",
        [event, text],
    )


def add_handoffs(page, count):
    """Older copies of the keyring's one record, each with an id and 300 words of its own."""
    page.evaluate(
        """async count => {
          const done = call => new Promise(ok => call.onsuccess = () => ok(call.result));
          const database = await done(indexedDB.open((await indexedDB.databases())[0].name));
          const store = database.transaction("kept", "readwrite").objectStore("kept");
          const real = await done(store.get(IDBKeyRange.bound("handoff/", "handoff0")));
          for (let n = 1; n <= count; n++) {
            const id = `copy${n}`;
            const words = Array.from({ length: 300 }, (_, at) => `topic${n}x${at}`).join(" ");
            store.put({ ...real, id, title: `Handoff ${n}`, time: real.time - n }, `handoff/${id}`);
            store.put({ id, words: ` ${words} ` }, `words/${id}`);
          }
          await new Promise(ok => store.transaction.oncomplete = ok);
        }""",
        count,
    )


def advance(home, link, base, *operations):
    """The next version, written by the command."""
    change = {"note": "Advance", "operations": list(operations)}
    home.run("contribute", link, "--base", base, "-", input=json.dumps(change))


def put_caret_after(tab, label, text):
    tab.field(label).evaluate(
        "(box, text) => { box.focus(); const at = box.value.indexOf(text) + text.length;"
        "box.setSelectionRange(at, at); }",
        text,
    )
