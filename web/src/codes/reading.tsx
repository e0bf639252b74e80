/** Reading a code. Its text stays with the tab, since the relay may never give it again. */

import "../ui/loaded.ts";
import { UNTRUSTED } from "spec/constants/page.ts";
import { keptInTab } from "../client/tab-storage.ts";
import { Button, CopyButton, download, Icon } from "../ui/controls.tsx";
import { visible } from "../ui/typed.tsx";
import { get, type Text } from "./client.ts";
import { parseCode } from "./typed.ts";

type Found = Text & { code: string };

/** The latest first. */
export const found = keptInTab<Found[]>("codes read", []);

export async function read(typed: string): Promise<void> {
  const { text, label } = await get(typed);
  const code = parseCode(typed).letters;
  found.value = [{ code, text, label }, ...found.value.filter((each) => each.code !== code)];
}

export function Read({ code, text, label }: Found) {
  const erase = () => found.value = found.value.filter((each) => each.code !== code);
  return (
    <section class="card stack">
      <h2 dir="auto">{visible(label || "The text")}</h2>
      <small role="status">
        Keep it now: it may be gone from the relay, and it leaves with this tab. {UNTRUSTED}
      </small>
      <pre class="verbatim" dir="auto" tabIndex={0}>{visible(text)}</pre>
      <div class="row">
        <CopyButton class="primary" text={text}>Copy the text</CopyButton>
        <Button action={() => download("code.txt", text)}>
          <Icon name="download" />Download
        </Button>
        <Button class="quiet" action={erase}>Erase it here</Button>
      </div>
    </section>
  );
}
