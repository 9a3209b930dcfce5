/** A game's `dev` of the script's own, on loopback and in a temporary folder. */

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
  /** The address of its console. */
  readonly console: string;
  log(): string;
  /** Runs an `admin` command, and returns its output. */
  admin(...line: string[]): Promise<string>;
  status(): Promise<{ zones: { rect: { x0: number } }[]; players: number }>;
  stop(): Promise<void>;
  /** Starts the stopped world again, on other ports. */
  startAgain(...flags: string[]): Promise<Dev>;
}

export interface Running {
  readonly child: ChildProcess;
  /** Its standard output and error so far. */
  readonly said: { output: string; log: string };
  /** Sends Ctrl-C, and waits for the end. */
  stop(): Promise<void>;
}

export function startDev(program: string, ...flags: string[]): Promise<Dev> {
  const data = mkdtempSync(join(tmpdir(), "gamegrid-"));
  const dev = startDevIn(data, program, flags);
  process.on("exit", () => {
    rmSync(data, { recursive: true, force: true });
  });
  return dev;
}

async function startDevIn(data: string, program: string, flags: string[]): Promise<Dev> {
  const anyPorts = ["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"];
  const dev = start(program, "dev", "--data", data, ...anyPorts, ...flags);
  const [, port = "", admin = ""] = await until("dev to print its addresses", () => {
    if (dev.child.exitCode !== null) throw new Error(`dev has ended:\n${dev.said.log}`);
    return /:\/\/127\.0\.0\.1:(\d+)[^]*:\/\/(127\.0\.0\.1:\d+)\s/.exec(dev.said.output);
  });
  const ask = async (...line: string[]) => {
    const whole = ["admin", ...line, "--admin", admin];
    return (await promisify(execFile)(program, whole, { env: ENVIRONMENT })).stdout;
  };
  return {
    pid: dev.child.pid ?? 0,
    port: Number(port),
    url: `ws://127.0.0.1:${port}`,
    console: `http://${admin}/`,
    log: () => dev.said.log,
    admin: ask,
    status: async () =>
      JSON.parse(await ask("status", "--json")) as Awaited<ReturnType<Dev["status"]>>,
    stop: () => dev.stop(),
    startAgain: (...flags) => startDevIn(data, program, flags),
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
