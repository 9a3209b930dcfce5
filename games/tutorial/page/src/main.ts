import { GameClient } from "./generated/schema.js";

const CM_PER_PIXEL = 10;
const status = document.querySelector("p") as HTMLElement;
const canvas = document.querySelector("canvas") as HTMLCanvasElement;
const pen = canvas.getContext("2d") as CanvasRenderingContext2D;
const middle = canvas.width / 2;

const url = new URL(".", location.href).href.replace("http", "ws");
const game = new GameClient({ urls: [url], credential: { guest: "" } });
const { isIt, tags } = game.parts;

function showScore(): void {
  const role = isIt.of(game.me) ? "You are it!" : "Run!";
  status.textContent = `${role} ${game.welcome?.key ?? ""} has ${tags.of(game.me) ?? 0} tags.`;
}
isIt.onChange(showScore);
tags.onChange(showScore);
game.on("close", ({ message }) => (status.textContent = message));

canvas.addEventListener("pointerdown", ({ offsetX, offsetY }) => {
  const here = game.me?.position;
  const along = (from: number, pixel: number) => Math.round(from + (pixel - middle) * CM_PER_PIXEL);
  if (here) game.inputs.goal.send({ x: along(here.x, offsetX), y: along(here.y, offsetY) });
});

function draw(now: number): void {
  const tick = game.renderTick(now);
  const here = game.me?.positionAt(tick) ?? { x: 0, y: 0 };
  pen.reset();
  for (const player of game.entitiesAt(tick)) {
    const { x, y } = player.positionAt(tick);
    pen.fillStyle = isIt.of(player) ? "red" : "navy";
    pen.beginPath();
    pen.arc(middle + (x - here.x) / CM_PER_PIXEL, middle + (y - here.y) / CM_PER_PIXEL, 6, 0, 7);
    pen.fill();
  }
  requestAnimationFrame(draw);
}
requestAnimationFrame(draw);
