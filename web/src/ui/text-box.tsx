/** A text box whose value can change under the person's hands, and keeps their caret and their undo. */

import type { TextareaHTMLAttributes } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { carried } from "./caret.ts";
import { UndoHistory } from "./undo.ts";

interface Props extends Omit<TextareaHTMLAttributes<HTMLTextAreaElement>, "value"> {
  value: string;
  onEdit(value: string): void;
  /** What is wrong with the value, to show under the box. */
  fault?: string;
}

const WAYS: Record<string, "undo" | "redo"> = { historyUndo: "undo", historyRedo: "redo" };

/** A browser announces no undo while its own history is empty, so the keys are read too. */
function wayOf({ ctrlKey, metaKey, altKey, shiftKey, key, code }: KeyboardEvent) {
  if (!(ctrlKey || metaKey) || altKey) return;
  // Where a layout has no Latin letters, shortcuts go by the key's place.
  const letter = /^[ -~]$/.test(key) ? key.toLowerCase() : code.replace("Key", "").toLowerCase();
  if (letter === "z") return shiftKey ? "redo" : "undo";
  if (letter === "y" && ctrlKey) return "redo";
}

export function TextBox({ value, onEdit, fault, ...attributes }: Props) {
  const box = useRef<HTMLTextAreaElement>(null);
  const shown = useRef("");
  const [history] = useState(() => new UndoHistory());
  const faultId = useId();
  useLayoutEffect(() => {
    const area = box.current!;
    const { value: before, selectionStart, selectionEnd, selectionDirection, scrollTop } = area;
    const after = shown.current = value.replace(/\r\n?/g, "\n");
    if (before === after) return;
    area.value = after;
    if (document.activeElement !== area) return;
    const [start, end] = [selectionStart, selectionEnd].map((at) => carried(before, after, at));
    area.setSelectionRange(start, end, selectionDirection);
    area.scrollTop = scrollTop;
  }, [value]);

  const edit = () => {
    const typed = (shown.current = box.current!.value).toWellFormed();
    // A textarea knows one line ending; a document that has the other keeps it.
    onEdit(/\r\n/.test(value) && !/(?<!\r)\n/.test(value) ? typed.replaceAll("\n", "\r\n") : typed);
  };
  const travel = (event: Event, way?: "undo" | "redo") => {
    if (!way) return;
    event.preventDefault();
    const area = box.current!;
    const result = history.step(way, area.value);
    if (!result) return;
    area.value = result.text;
    area.setSelectionRange(result.caret, result.caret);
    edit();
  };
  return (
    <>
      <textarea
        ref={box}
        rows={1}
        dir="auto"
        // Some browsers' spelling checks send the text to their vendor.
        spellcheck={false}
        aria-invalid={fault ? true : undefined}
        aria-describedby={fault ? faultId : undefined}
        onInput={(event) => {
          history.typed(shown.current, event.currentTarget.value, event as InputEvent);
          edit();
        }}
        onKeyDownCapture={(event) => travel(event, wayOf(event))}
        onBeforeInput={(event) => travel(event, WAYS[event.inputType])}
        {...attributes}
      />
      {fault && <small id={faultId} class="fault">{fault}</small>}
    </>
  );
}
