import { describeContract } from "./suite.ts";
import { startTelegramPlatform } from "./telegram.ts";

describeContract(startTelegramPlatform);
