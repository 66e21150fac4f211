import { overheadSuite } from "../overhead.ts";
import { discord } from "../platforms.ts";

export default overheadSuite("Discord: ", discord, new URL("../baseline-discord.mjs", import.meta.url));
