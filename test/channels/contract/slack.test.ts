import { startSlackPlatform } from "./slack.ts";
import { describeContract } from "./suite.ts";

describeContract(startSlackPlatform);
