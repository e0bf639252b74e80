import { deepStrictEqual as equal } from "node:assert";
import { parseChanges } from "../src/spaces/core/patches.ts";
import { refusalOf } from "./support.ts";

const changes = (...lines: string[]) =>
  ['onward-changes 1 {"unsent":{"big":"too large"}}', "=== uncommitted", ...lines, ""].join("\n");
const HEAD = ["diff --git a/a b.md b/a b.md", "--- a/a b.md\t", "+++ b/a b.md\t"];
const HUNK = ["@@ -1,2 +1 @@", "--- a rule", "-x", "\\ No newline at end of file", "+y"];

Deno.test("a file's lines are counted, whatever they look like", () => {
  const script = ["diff --git a/run b/run", "old mode 100644", "new mode 100755"];
  const { layers: [{ files }], caveats } = parseChanges(changes(...HEAD, ...HUNK, ...script));
  equal(files, [
    { name: "a b.md", notes: [], added: 1, removed: 2, lines: HUNK },
    { name: "run", notes: ["executable"], added: 0, removed: 0, lines: [] },
  ]);
  equal(caveats, [["big", "too large"]]);
});

const OTHER = ["--- a/hook", "+++ b/hook", "@@ -0,0 +1 @@", "+run"];
const REFUSED = {
  "another name in its second heading": changes(HEAD[0], ...OTHER),
  "a patch behind a hunk": changes(...HEAD, ...HUNK, ...OTHER),
  "a patch before the first file": changes(...OTHER),
  "a copy": changes(HEAD[0], "copy from a b.md", "copy to hook"),
  "no first line": HEAD.join("\n"),
};

for (const [name, text] of Object.entries(REFUSED)) {
  Deno.test(`changes with ${name} are not summed up`, async () => {
    equal((await refusalOf(() => parseChanges(text))).reason, "invalid_changes");
  });
}

Deno.test("a newer format is named", async () => {
  const text = changes().replace("changes 1", "changes 2");
  equal((await refusalOf(() => parseChanges(text))).reason, "newer_format");
});
