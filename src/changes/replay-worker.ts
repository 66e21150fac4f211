// The entry point of the thread that replays a history with a huge file in it.
import { parentPort, workerData } from "node:worker_threads";
import { replayCommits } from "./reversal.ts";

parentPort?.postMessage(await replayCommits(workerData, true));
