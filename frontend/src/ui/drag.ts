/** Follows a press until it is released, wherever the pointer goes. Distances count from the press. */
export function followDrag(
  press: PointerEvent,
  onMove: (dx: number, dy: number, event: PointerEvent) => void,
  onEnd?: (event: PointerEvent) => void,
): void {
  const element = press.currentTarget as HTMLElement;
  const listening = new AbortController();
  const options = { signal: listening.signal };
  element.setPointerCapture(press.pointerId);
  element.addEventListener(
    "pointermove",
    (event) => onMove(event.clientX - press.clientX, event.clientY - press.clientY, event),
    options,
  );
  if (onEnd) element.addEventListener("pointerup", onEnd, options);
  element.addEventListener("lostpointercapture", () => listening.abort(), options);
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}
