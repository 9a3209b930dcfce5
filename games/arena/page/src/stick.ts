/** A joystick for one thumb. Its centre is wherever that thumb comes down. */

import { box } from "../../../shared/page/src/dom.js";
import type { Point } from "./map.js";

/** In CSS pixels. A thumb that has not left the dead zone is a tap. */
const DEAD_ZONE = 10;
const THROW = 36;

export class Stick {
  /** From the centre to the thumb, while that is outside the dead zone. */
  direction: Point | undefined;
  readonly #picture: HTMLElement;
  #touch: { readonly id: number; readonly centre: Point; hasMoved: boolean } | undefined;

  /** `id` names its picture, whose child is the knob. */
  constructor(id: string) {
    this.#picture = box(id);
  }

  press({ pointerId, clientX: x, clientY: y }: PointerEvent): void {
    if (this.#touch) return;
    this.#touch = { id: pointerId, centre: { x, y }, hasMoved: false };
    const { left, top, width, height } = this.#picture.getBoundingClientRect();
    shift(this.#picture, x - left - width / 2, y - top - height / 2);
  }

  move({ pointerId, clientX, clientY }: PointerEvent): void {
    const touch = this.#touch;
    if (touch?.id !== pointerId) return;
    const [x, y] = [clientX - touch.centre.x, clientY - touch.centre.y];
    const length = Math.hypot(x, y);
    this.direction = length > DEAD_ZONE ? { x, y } : undefined;
    touch.hasMoved ||= length > DEAD_ZONE;
    const share = THROW / Math.max(length, THROW);
    shift(this.#picture.firstElementChild, x * share, y * share);
  }

  /** Returns whether that was its thumb, and a tap. */
  release({ pointerId }: PointerEvent): boolean {
    const touch = this.#touch;
    if (touch?.id !== pointerId) return false;
    this.reset();
    return !touch.hasMoved;
  }

  reset(): void {
    this.#touch = this.direction = undefined;
    for (const part of [this.#picture, this.#picture.firstElementChild]) shift(part, 0, 0);
  }
}

function shift(element: Element | null, x: number, y: number): void {
  if (element instanceof HTMLElement) element.style.translate = `${x}px ${y}px`;
}
