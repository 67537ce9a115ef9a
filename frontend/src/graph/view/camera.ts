/** Which part of a scene is on screen. */
import { signal } from "@preact/signals";
import { select } from "d3-selection";
import { type D3ZoomEvent, type ZoomTransform, zoom, zoomIdentity } from "d3-zoom";
import type { Rect } from "../scene";

const GLIDE_MS = 220;
const MARGIN = 14;
const LINE_HEIGHT = 30;
const LARGEST = 3;
const SMALLEST = 0.002;
/** The least zoom that a picture is given unasked. It keeps the smallest text at 10 px. */
export const READABLE = 0.96;

export class Camera {
  readonly transform = signal<ZoomTransform>(zoomIdentity);
  readonly size = signal({ width: 0, height: 0 });
  /** Until the user moves it, the camera is free to frame whatever is drawn. */
  touched = false;
  /** If set, the wheel scrolls within this, as in a list, and zooms only with Ctrl. */
  bounds: Rect | null = null;
  private element: SVGSVGElement | null = null;
  private gliding = 0;
  private readonly behaviour = zoom<SVGSVGElement, unknown>()
    .scaleExtent([SMALLEST, LARGEST])
    .clickDistance(4)
    .filter((event: MouseEvent) => (event.type === "wheel" ? !this.bounds || event.ctrlKey : !event.button))
    .extent(() => [
      [0, 0],
      [this.size.peek().width, this.size.peek().height],
    ])
    .on("zoom", ({ transform, sourceEvent }: D3ZoomEvent<SVGSVGElement, unknown>) => {
      if (sourceEvent) {
        this.touched = true;
        cancelAnimationFrame(this.gliding);
      }
      this.transform.value = transform;
    });

  /** Follows the pointer and the size of an element, until the returned function is called. */
  attach(element: SVGSVGElement): () => void {
    this.element = element;
    const measure = () => {
      const { width, height } = element.getBoundingClientRect();
      const last = this.size.peek();
      // The page has no size while another of TensorBoard's tabs shows.
      if (width > 0 && height > 0 && (width !== last.width || height !== last.height))
        this.size.value = { width, height };
    };
    measure();
    select(element).call(this.behaviour).on("dblclick.zoom", null);
    this.jump(this.transform.peek());
    const scroll = (event: WheelEvent) => {
      if (!this.bounds || event.ctrlKey) return;
      event.preventDefault();
      this.touched = true;
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_HEIGHT;
      this.jump(this.scrolled(this.window.y + (event.deltaY * pixels) / this.transform.peek().k));
    };
    element.addEventListener("wheel", scroll, { passive: false });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => {
      observer.disconnect();
      element.removeEventListener("wheel", scroll);
      cancelAnimationFrame(this.gliding);
      select(element).on(".zoom", null);
      this.element = null;
    };
  }

  /** The part of the scene that is on screen. */
  get window(): Rect {
    const [{ x, y, k }, { width, height }] = [this.transform.value, this.size.value];
    return { x: -x / k, y: -y / k, width: width / k, height: height / k };
  }

  private apply(to: ZoomTransform): void {
    if (this.element) this.behaviour.transform(select(this.element), to);
    else this.transform.value = to;
  }

  jump(to: ZoomTransform): void {
    cancelAnimationFrame(this.gliding);
    this.apply(to);
  }

  glide(to: ZoomTransform): void {
    this.jump(matchMedia("(prefers-reduced-motion: reduce)").matches ? to : this.transform.peek());
    const [from, start] = [this.transform.peek(), performance.now()];
    const step = () => {
      const done = 1 - (1 - Math.min(1, (performance.now() - start) / GLIDE_MS)) ** 3;
      const between = (part: "x" | "y" | "k") => from[part] + (to[part] - from[part]) * done;
      this.apply(zoomIdentity.translate(between("x"), between("y")).scale(between("k")));
      if (done < 1) this.gliding = requestAnimationFrame(step);
    };
    if (from !== to) this.gliding = requestAnimationFrame(step);
  }

  /** A move that the user asked for. */
  steer(to: ZoomTransform): void {
    this.touched = true;
    this.glide(to);
  }

  /** Moves over the scene, by its own pixels. */
  shifted(dx: number, dy: number): ZoomTransform {
    return this.transform.peek().translate(-dx, -dy);
  }

  centredOn(x: number, y: number, k = this.transform.peek().k): ZoomTransform {
    const { width, height } = this.size.peek();
    return zoomIdentity.translate(Math.round(width / 2 - x * k), Math.round(height / 2 - y * k)).scale(k);
  }

  zoomed(factor: number): ZoomTransform {
    const { x, y, width, height } = this.window;
    const k = Math.min(LARGEST, Math.max(SMALLEST, this.transform.peek().k * factor));
    return this.centredOn(x + width / 2, y + height / 2, k);
  }

  /** Shows all of `whole`; but where that would take a zoom under `least`, as much of it as it can around `part`. */
  framing(whole: Rect, least = SMALLEST, part = whole): ZoomTransform {
    const { width, height } = this.size.peek();
    const fitting = Math.min((width - MARGIN) / whole.width, (height - MARGIN) / whole.height, 1.1);
    const k = Math.max(fitting, least);
    const centre = (start: "x" | "y", length: "width" | "height", room: number) => {
      const [first, last] = [whole[start] + room / 2, whole[start] + whole[length] - room / 2];
      return first > last ? (first + last) / 2 : Math.min(last, Math.max(first, part[start] + part[length] / 2));
    };
    return this.centredOn(centre("x", "width", (width - MARGIN) / k), centre("y", "height", (height - MARGIN) / k), k);
  }

  /** With `top` at the top of the screen, as far as `bounds` allow. */
  private scrolled(top: number, k = this.transform.peek().k, left = this.window.x): ZoomTransform {
    const lowest = (this.bounds?.height ?? 0) - this.size.peek().height / k;
    return zoomIdentity.scale(k).translate(-left, -Math.round(Math.max(0, Math.min(top, lowest))));
  }

  /** Scrolls as little as it must to show a rectangle, or its top. `afresh` starts from the top, at full size. */
  scrollTo(rect: Rect | undefined, afresh: boolean): void {
    const { width, height } = afresh ? this.size.peek() : this.window;
    let top = afresh ? 0 : this.window.y;
    if (rect) top = Math.min(rect.y - MARGIN, Math.max(top, rect.y + rect.height + MARGIN / 2 - height));
    const centred = Math.round(((this.bounds?.width ?? width) - width) / 2);
    this.jump(afresh ? this.scrolled(top, 1, Math.min(0, centred)) : this.scrolled(top));
  }

  /** Glides as little as it must to show all of a rectangle; or, if that would be unreadable, the most around `part`. */
  showAll(whole: Rect, part: Rect): void {
    const { x, y, width, height } = this.window;
    if (whole.width > width || whole.height > height) {
      this.glide(this.framing(whole, Math.min(READABLE, this.transform.peek().k), part));
      return;
    }
    const shift = (start: number, length: number, from: number, room: number) =>
      Math.min(start - from, Math.max(0, start + length - from - room));
    this.glide(this.shifted(shift(whole.x, whole.width, x, width), shift(whole.y, whole.height, y, height)));
  }

  /** Glides to a rectangle, unless it is on screen. */
  show(rect: Rect): void {
    const { x, y, width, height } = this.window;
    const inside = rect.x >= x && rect.y >= y && rect.x + rect.width <= x + width && rect.y + rect.height <= y + height;
    if (!inside) this.glide(this.centredOn(rect.x + rect.width / 2, rect.y + rect.height / 2));
  }
}
