/**
 * A double click counts as one click. Its first half may close a dialog or remove a row, and the
 * second would then press whatever has taken that place.
 */

const TAP_MILLISECONDS = 400;
const TAP_PIXELS = 24;
const PRESSED = "button, a";

export function guardDoubleClicks(): void {
  let first: MouseEvent | undefined;
  let firstTarget: EventTarget | null = null;

  // Some phones count every tap as a first click.
  const isSecondTap = (event: MouseEvent) =>
    (event as PointerEvent).pointerType === "touch" && first !== undefined &&
    event.timeStamp - first.timeStamp < TAP_MILLISECONDS &&
    Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) < TAP_PIXELS;

  const drop = (event: Event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };

  addEventListener("click", (event) => {
    const target = event.target as Element;
    // The keyboard and scripts give no count. A label passes its click on to its field.
    if (!event.detail || event.timeStamp === first?.timeStamp) return;
    if (event.detail === 1 && !isSecondTap(event)) [first, firstTarget] = [event, target];
    // The same button may have a new meaning by now.
    else if (target !== firstTarget || target.closest(PRESSED)) drop(event);
  }, true);

  // A list of choices opens, and a field takes the focus, before there is a click.
  addEventListener("mousedown", (event) => {
    if (event.detail > 1 && event.target !== firstTarget) event.preventDefault();
  }, true);

  // The keyboard's double click: Enter that is held while the focus moves.
  addEventListener("keydown", (event) => {
    const held = event.repeat && event.key === "Enter";
    if (held && (event.target as Element).closest?.(PRESSED)) drop(event);
  }, true);
}
