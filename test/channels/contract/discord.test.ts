import { startDiscordPlatform } from "./discord.ts";
import { describeContract } from "./suite.ts";

describeContract(startDiscordPlatform);
