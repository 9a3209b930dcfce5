/** Keyboard and mouse, boiled down to what is held. */

import type { Point } from "./map.js";
import type { Controls } from "./wire.js";

/** Aiming alone is reported this often at most. Keys and buttons are reported at once. */
const AIM_INTERVAL_MS = 60;
/** The longest aim whose parts each take one byte in a view. */
const AIM_LENGTH = 63;

export class Devices {
  /** In CSS pixels from the middle of the screen. */
  pointer: Point = { x: 120, y: 0 };
  readonly #down = new Set<string>();
  readonly #onChange: (controls: Controls) => boolean;
  #reported = "";

  /** A change that `onChange` does not accept is reported again. */
  constructor(stage: HTMLElement, onChange: (controls: Controls) => boolean) {
    this.#onChange = onChange;
    addEventListener("keydown", (event) => {
      if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
      this.#set(event.code, true);
    });
    addEventListener("keyup", (event) => {
      this.#set(event.code, false);
    });
    addEventListener("pointermove", (event) => {
      this.#point(event);
    });
    stage.addEventListener("pointerdown", (event) => {
      this.#point(event);
      if (event.button === 0) this.#set("Pointer", true);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, () => {
        this.#set("Pointer", false);
      });
    }
    stage.addEventListener("contextmenu", (event) => {
      event.preventDefault();
    });
    // The release of a key is never seen once the focus has gone.
    for (const type of ["blur", "focusin"]) {
      addEventListener(type, () => {
        this.#down.clear();
        this.#report();
      });
    }
    setInterval(() => {
      this.#report();
    }, AIM_INTERVAL_MS);
  }

  /** In radians. */
  get aim(): number {
    return Math.atan2(this.pointer.y, this.pointer.x);
  }

  #point(event: PointerEvent): void {
    this.pointer = { x: event.clientX - innerWidth / 2, y: event.clientY - innerHeight / 2 };
  }

  #set(code: string, down: boolean): void {
    if (down) this.#down.add(code);
    else this.#down.delete(code);
    this.#report();
  }

  #report(): void {
    const held = (...codes: string[]) => Number(codes.some((code) => this.#down.has(code)));
    const controls = {
      walk: {
        x: held("KeyD", "ArrowRight") - held("KeyA", "ArrowLeft"),
        y: held("KeyS", "ArrowDown") - held("KeyW", "ArrowUp"),
      },
      aim: {
        x: Math.round(AIM_LENGTH * Math.cos(this.aim)),
        y: Math.round(AIM_LENGTH * Math.sin(this.aim)),
      },
      fire: held("Pointer", "Space") === 1,
    };
    const report = JSON.stringify(controls);
    if (report !== this.#reported && this.#onChange(controls)) this.#reported = report;
  }
}
