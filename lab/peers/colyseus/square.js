import { t } from "@colyseus/schema";

/** In metres, as all lengths here. */
export const SIDE = Number(process.env.SIDE);

export const coordinate = () =>
  process.env.QUANTIZE ? t.quantized({ min: 0, max: SIDE }) : t.float32();
