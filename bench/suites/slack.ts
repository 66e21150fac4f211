import { overheadSuite } from "../overhead.ts";
import { slack } from "../platforms.ts";

export default overheadSuite("Slack: ", slack, new URL("../baseline-slack.mjs", import.meta.url));
