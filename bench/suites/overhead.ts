import { overheadSuite } from "../overhead.ts";
import { telegram } from "../platforms.ts";

export default {
  ...overheadSuite("Telegram: ", telegram, new URL("../baseline.mjs", import.meta.url)),
  suitsOpenClaw: true,
};
