/** What the client needs of a WebSocket. */
export interface Socket {
  binaryType: string;
  send(data: Uint8Array<ArrayBuffer>): void;
  close(code: number): void;
  addEventListener(type: "open" | "close" | "error", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
}

/** Unlike a normal close, this leaves the login standing. */
export const ABANDON_CODE = 4000;
export const LOGOUT_CODE = 1000;
