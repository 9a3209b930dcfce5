export { Client, type ClientEvents, type ClientOptions, type Socket } from "./client.js";
export * as codec from "./codec.js";
export type { Entity } from "./entity.js";
export { decodeJson, decodeNumbers, decodeText, encodeJson, encodeNumbers } from "./parts.js";
export { type Movement, Prediction } from "./prediction.js";
export type { Closure, Credential, Rules, SendOptions, Welcome } from "./session.js";
export type { Position } from "./track.js";
export { TypedClient } from "./typed.js";
export type { EmitType, InputType, PartChange, PartType, TopicType } from "./typed.js";
