import { setTimeout as sleep } from "node:timers/promises";
import { withFakes } from "../fakes.ts";
import { defineSuite } from "../suite.ts";

export default defineSuite({
  suitsOpenClaw: true,
  rows: {
    chat: { label: "First model request, characters", target: { atMost: 8000 } },
    review: { label: "Review of a one-message chat, characters", target: { atMost: 6000 } },
  },
  measure: (subject) =>
    withFakes(async ({ env, exchange, model }) => {
      const bot = subject.launch({ ...env, MULL_IDLE_SECONDS: "1" });
      await exchange(1);
      const review = () => model.requests.find(({ isReview }) => isReview);
      const signal = AbortSignal.timeout(10_000);
      while (subject.name === "mull" && !review()) await sleep(50, undefined, { signal });
      await bot.stop();
      return { chat: model.requests[0]!.size, review: review()?.size };
    }),
});
