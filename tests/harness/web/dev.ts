/** An `arena dev` of the script's own, on loopback and in a temporary folder. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { until } from "./cast.js";

export const SECRET = "only-for-a-world-on-loopback-that-is-thrown-away";

export interface Dev {
  readonly pid: number;
  readonly port: number;
  readonly url: string;
  status(): Promise<{ zones: { rect: { x0: number } }[]; players: number }>;
  stop(): Promise<void>;
}

export interface Running {
  readonly child: ChildProcess;
  /** Its standard output and error so far. */
  readonly said: { output: string; log: string };
  /** Sends Ctrl-C, and waits for the end. */
  stop(): Promise<void>;
}

export async function startDev(program: string, ...flags: string[]): Promise<Dev> {
  const data = mkdtempSync(join(tmpdir(), "gamegrid-"));
  const anyPorts = ["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"];
  const dev = start(program, "dev", "--data", data, ...anyPorts, ...flags);
  process.on("exit", () => {
    rmSync(data, { recursive: true, force: true });
  });
  const [, port = "", admin = ""] = await until("dev to print its addresses", () => {
    if (dev.child.exitCode !== null) throw new Error(`dev has ended:\n${dev.said.log}`);
    return /:\/\/127\.0\.0\.1:(\d+)[^]*:\/\/(127\.0\.0\.1:\d+)\s/.exec(dev.said.output);
  });
  return {
    pid: dev.child.pid ?? 0,
    port: Number(port),
    url: `ws://127.0.0.1:${port}`,
    async status() {
      const line = ["admin", "status", "--json", "--admin", admin];
      const { stdout } = await promisify(execFile)(program, line, { env: ENVIRONMENT });
      return JSON.parse(stdout) as Awaited<ReturnType<Dev["status"]>>;
    },
    stop: () => dev.stop(),
  };
}

/** The process ends with this one. */
export function start(program: string, ...line: string[]): Running {
  const child = spawn(program, line, { env: ENVIRONMENT });
  const closed = once(child, "close");
  const said = { output: "", log: "" };
  child.stdout.on("data", (chunk) => (said.output += String(chunk)));
  child.stderr.on("data", (chunk) => (said.log += String(chunk)));
  process.on("exit", () => child.kill("SIGKILL"));
  const stop = async () => {
    child.kill("SIGINT");
    await closed;
  };
  return { child, said, stop };
}

const ENVIRONMENT = { PATH: process.env.PATH, GAMEGRID_TOKEN_SECRET: SECRET };
process.setMaxListeners(0);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
