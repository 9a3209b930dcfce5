// A game on Colyseus: one room, a StateView per client, a uniform grid for interest.
import { Room, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { SIDE } from "./square.js";

const game = await import(`./${process.env.GAME}.js`);
const RADIUS = 50;
const CELLS = Math.ceil(SIDE / RADIUS);
Encoder.BUFFER_SIZE = 4 << 20; // every client's patch is encoded into this one buffer

const Square = schema({ players: t.map(game.Player).view() }, "Square");
const totals = { ticks: 0, players: 0, in_view: 0 };
const report = () => console.log("STAT " + JSON.stringify(totals));

class SquareRoom extends Room {
  state = new Square();
  bodies = []; // plain objects, so that the neighbour search stays off the schema's accessors
  grid = Array.from({ length: CELLS * CELLS }, () => []);
  stamp = 0;

  onCreate() {
    game.listen(this);
    this.setTimestep(() => this.tick(), 50);
    this.patchRate = null; // patches go out from tick(), exactly one per step
  }

  onJoin(client) {
    const x = Math.random() * SIDE,
      y = Math.random() * SIDE;
    client.view = new StateView();
    const body = { x, y, view: client.view, seen: [], spare: [], mark: 0 };
    client.userData = Object.assign(body, game.join(client, x, y));
    this.state.players.set(client.sessionId, body.player);
    totals.players = this.bodies.push(client.userData);
  }

  onLeave(client) {
    this.state.players.delete(client.sessionId);
    this.bodies.splice(this.bodies.indexOf(client.userData), 1);
    totals.players = this.bodies.length;
  }

  tick() {
    // Wait for everyone: only the steady state is measured, and a saturated room admits slowly.
    if (totals.ticks === 0 && this.bodies.length < Number(process.env.N)) return;
    for (const cell of this.grid) cell.length = 0;
    for (const b of this.bodies) {
      game.step(b, totals.ticks);
      this.grid[((b.y / RADIUS) | 0) * CELLS + ((b.x / RADIUS) | 0)].push(b);
    }
    for (const b of this.bodies) {
      this.updateView(b);
      totals.in_view += b.seen.length - 1;
    }
    this.broadcastPatch();
    if (++totals.ticks % 20 === 0) report();
  }

  // Calls view.add and view.remove only for those who enter or leave.
  updateView(b) {
    const before = ++this.stamp,
      still = ++this.stamp,
      now = b.spare;
    for (const other of b.seen) other.mark = before;
    now.length = 0;
    const cx = (b.x / RADIUS) | 0,
      cy = (b.y / RADIUS) | 0;
    for (let y = Math.max(0, cy - 1); y <= Math.min(CELLS - 1, cy + 1); y++) {
      for (let x = Math.max(0, cx - 1); x <= Math.min(CELLS - 1, cx + 1); x++) {
        for (const other of this.grid[y * CELLS + x]) {
          const dx = other.x - b.x,
            dy = other.y - b.y;
          if (dx * dx + dy * dy > RADIUS * RADIUS) continue;
          if (other.mark !== before) b.view.add(other.player);
          other.mark = still;
          now.push(other);
        }
      }
    }
    for (const other of b.seen) if (other.mark !== still) b.view.remove(other.player);
    b.spare = b.seen;
    b.seen = now;
  }
}

const server = new Server({
  transport: new WebSocketTransport({ perMessageDeflate: false }),
  greet: false,
});
server.define("square", SquareRoom);
await server.listen(Number(process.env.PORT), "127.0.0.1");
report();
setTimeout(() => process.exit(), 120_000);
