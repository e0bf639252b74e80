/** An attachment is downloaded, or shown as plain text. Its media type is never acted on. */

import "./loaded.ts";
import { useState } from "preact/hooks";
import type { Bytes } from "../core/bytes.ts";
import { Refusal } from "../core/refusal.ts";
import { Button, Dialog, download, Icon } from "./controls.tsx";
import { spokenSize } from "./labels.ts";

const SHOWN_BYTES = 200_000;

interface Props {
  name: string;
  size: unknown;
  load(): Promise<Bytes>;
}

export function AttachmentActions({ name, size, load }: Props) {
  const [shown, setShown] = useState<{ text: string; whole: boolean } | null>(null);
  const view = async () => {
    const bytes = await load();
    const whole = bytes.length <= SHOWN_BYTES;
    try {
      const decoder = new TextDecoder("utf-8", { fatal: true });
      setShown({ text: decoder.decode(bytes.subarray(0, SHOWN_BYTES), { stream: !whole }), whole });
    } catch {
      throw new Refusal("not_text", "This attachment is not UTF-8 text. Download it instead.");
    }
  };
  const save = async () => download(name, await load());
  return (
    <div class="row">
      {typeof size === "number" && <small>{spokenSize(size)}</small>}
      <Button class="quiet" aria-label={`View ${name}`} action={view}>
        <Icon name="eye" />View
      </Button>
      <Button class="quiet" aria-label={`Download ${name}`} action={save}>
        <Icon name="download" />Download
      </Button>
      {shown && (
        <Dialog title={name} onClose={() => setShown(null)}>
          <pre class="wide" tabIndex={0}>{shown.text}</pre>
          {!shown.whole && (
            <small>These are its first {spokenSize(SHOWN_BYTES)}. Download it for the rest.</small>
          )}
        </Dialog>
      )}
    </div>
  );
}
