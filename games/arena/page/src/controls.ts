/** Keyboard, mouse and thumbs, boiled down to what is held. */

import type { Controls } from "./generated/schema.js";
import type { Point } from "./map.js";
import { Stick } from "./stick.js";

/** Aiming alone is reported this often at most. Keys and buttons are reported at once. */
const AIM_INTERVAL_MS = 60;
/** The longest aim whose parts each take one byte in a view. */
const AIM_LENGTH = 63;
/** How far from the ship a stick puts the sight, in CSS pixels. */
const SIGHT_DISTANCE = 110;
/** A stick walks along an axis if it leans that way by more than a sixteenth of a turn. */
const LEAN = Math.sin(Math.PI / 8);

/** The left half of the screen walks, the right half aims and fires, and a tap fires once. */
export class Devices {
  /** In CSS pixels from the middle of the screen. */
  pointer: Point = { x: SIGHT_DISTANCE, y: 0 };
  readonly #down = new Set<string>();
  readonly #walkStick = new Stick("walk-stick");
  readonly #aimStick = new Stick("aim-stick");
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
    stage.addEventListener("pointerdown", (event) => {
      this.#press(event);
    });
    addEventListener("pointermove", (event) => {
      this.#move(event);
    });
    for (const type of ["pointerup", "pointercancel"] as const) {
      addEventListener(type, (event) => {
        this.#release(event);
      });
    }
    stage.addEventListener("contextmenu", (event) => {
      event.preventDefault();
    });
    // The release of a key is never seen once the focus has gone.
    for (const type of ["blur", "focusin"]) {
      addEventListener(type, () => {
        this.#down.clear();
        for (const stick of this.#sticks) stick.reset();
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

  /** Has what is held reported again, as to a new login. */
  repeat(): void {
    this.#reported = "";
  }

  get #sticks(): Stick[] {
    return [this.#walkStick, this.#aimStick];
  }

  #press(event: PointerEvent): void {
    if (event.pointerType === "mouse") {
      this.#point(event);
      if (event.button === 0) this.#set("Pointer", true);
    } else {
      (event.clientX < innerWidth / 2 ? this.#walkStick : this.#aimStick).press(event);
    }
  }

  #move(event: PointerEvent): void {
    if (event.pointerType === "mouse") this.#point(event);
    for (const stick of this.#sticks) stick.move(event);
    const direction = this.#aimStick.direction ?? this.#walkStick.direction;
    if (!direction) return;
    const scale = SIGHT_DISTANCE / Math.hypot(direction.x, direction.y);
    this.pointer = { x: direction.x * scale, y: direction.y * scale };
  }

  #release(event: PointerEvent): void {
    const tapped = this.#sticks.some((stick) => stick.release(event));
    if (tapped && event.type === "pointerup") {
      this.#point(event);
      this.#set("Pointer", true);
    }
    this.#set("Pointer", false);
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
    const { x, y } = this.#walkStick.direction ?? {
      x: held("KeyD", "ArrowRight") - held("KeyA", "ArrowLeft"),
      y: held("KeyS", "ArrowDown") - held("KeyW", "ArrowUp"),
    };
    const way = (part: number) => (Math.abs(part) > LEAN * Math.hypot(x, y) ? Math.sign(part) : 0);
    const controls: Controls = {
      walk: [way(x), way(y)],
      aim: [
        Math.round(AIM_LENGTH * Math.cos(this.aim)),
        Math.round(AIM_LENGTH * Math.sin(this.aim)),
      ],
      fire: held("Pointer", "Space") === 1 || this.#aimStick.direction !== undefined,
    };
    const report = JSON.stringify(controls);
    if (report !== this.#reported && this.#onChange(controls)) this.#reported = report;
  }
}
