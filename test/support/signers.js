import { createHash, randomBytes } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { Point } from "@noble/ed25519";

const ORDER = Point.CURVE().n;
const scalarOf = (bytes) => BigInt(`0x${Buffer.from(bytes).reverse().toString("hex")}`) % ORDER;
const hashed = (...parts) => scalarOf(createHash("sha512").update(Buffer.concat(parts)).digest());

/** A program's own signer, one for each number. A randomised one draws a new nonce each time, as some hardware does. */
export function signerOf(number, randomised = false) {
  const secret = hashed(Buffer.of(number));
  const publicKey = Point.BASE.multiply(secret).toBytes();
  return {
    publicKey: `ed25519:${Buffer.from(publicKey).toString("hex")}`,
    async sign(message) {
      await setImmediate();
      const nonce = hashed(randomised ? randomBytes(32) : Buffer.of(number), message);
      const point = Point.BASE.multiply(nonce).toBytes();
      const scalar = (nonce + hashed(point, publicKey, message) * secret) % ORDER;
      return Buffer.concat([point, Buffer.from(scalar.toString(16).padStart(64, "0"), "hex").reverse()]);
    },
  };
}
