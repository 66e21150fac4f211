import { randomBytes } from "node:crypto";

/** Unique across spaces, and safe in a file name, a commit trailer or a button. */
export function newId(): string {
  return randomBytes(8).toString("hex");
}

/** Eight characters to read out or type, with none that look alike. */
export function newCode(): string {
  return Array.from(randomBytes(8), (byte) => "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"[byte % 32]).join("");
}

export function cleanCode(typed: string): string {
  return typed.toUpperCase().replace(/[^A-Z0-9]/g, "");
}
