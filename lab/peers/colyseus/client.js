// N - 1 drains that speak just enough of the protocol, and one real SDK client as a witness.
import WebSocket from "ws";
globalThis.WebSocket ??= WebSocket;
const { Client } = await import("@colyseus/sdk");

const N = Number(process.env.N),
  HOST = `127.0.0.1:${process.env.PORT}`;
const JOIN_ROOM = 10,
  ROOM_DATA = 13,
  ROOM_DATA_BYTES = 17;
const IS_BAZAAR = process.env.GAME === "bazaar";
const totals = { bytes: 0, sees: 0, moves: 0 };

function wander(send) {
  send(Math.random() * 2 * Math.PI);
  setTimeout(wander, 500 + Math.random() * 1000, send);
}

// As `Thumb` in games/bazaar.
function steer(send) {
  const thumb = { angle: Math.random() * 2 * Math.PI, rate: 0, push: 0, wait: 0 };
  const move = () => {
    if ((thumb.wait -= 50) <= 0) {
      thumb.wait += 500 + Math.random() * 1000;
      thumb.rate = (Math.random() - 0.5) * 0.25;
      thumb.push = 64 + Math.random() * 63;
    }
    const { angle, rate, push } = thumb;
    thumb.angle += rate;
    send(Math.round(Math.cos(angle) * push), Math.round(Math.sin(angle) * push));
  };
  setTimeout(() => setInterval(move, 50), Math.random() * 50);
}

async function drain(roomId) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: "{}" };
  const seat = await (await fetch(`http://${HOST}/matchmake/joinById/${roomId}`, request)).json();
  const socket = new WebSocket(
    `ws://${HOST}/${seat.processId}/${roomId}?sessionId=${seat.sessionId}`,
  );
  await new Promise((resolve) => socket.once("message", resolve));
  socket.send(Uint8Array.of(JOIN_ROOM));
  socket.on("message", (data) => {
    totals.bytes += (data.length * N) / (N - 1);
  });
  if (IS_BAZAAR) return steer((x, y) => socket.send(Uint8Array.of(ROOM_DATA_BYTES, 0, x, y)));
  wander((heading) => {
    const message = Buffer.from([ROOM_DATA, 0, 0xca, 0, 0, 0, 0]); // type 0, a msgpack float32
    message.writeFloatBE(heading, 3);
    socket.send(message);
  });
}

const room = await new Client(`http://${HOST}`).joinOrCreate("square");
room.onMessage("*", () => {});
if (IS_BAZAAR) steer((x, y) => room.sendBytes(0, Uint8Array.of(x, y)));
else wander((heading) => room.send(0, heading));
let last = new Map();
room.onStateChange((state) => {
  const now = new Map();
  state.players?.forEach((player, id) => now.set(id, `${player.x},${player.y}`));
  for (const [id, position] of now) if (last.get(id) !== position) totals.moves++;
  totals.sees = now.size;
  last = now;
});

let joined = 1;
await Promise.all(
  Array.from({ length: 100 }, async () => {
    while (joined++ < N) await drain(room.roomId);
  }),
);

// Nap between polls, so that the server does not pay to wake this process.
const never = new Int32Array(new SharedArrayBuffer(4));
(function nap() {
  Atomics.wait(never, 0, 0, 2);
  setImmediate(nap);
})();
setInterval(() => console.log("STAT " + JSON.stringify(totals)), 1000);
setTimeout(() => process.exit(), 120_000);
