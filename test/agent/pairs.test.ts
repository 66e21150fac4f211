import * as fc from "fast-check";
import { expect, test } from "vitest";
import { withCompletePairs } from "../../src/agent/pairs.ts";
import type { Message } from "../../src/model/model.ts";

test("whatever was cut or interleaved, each call is followed by one result and no user message is lost", async () => {
  const id = fc.constantFrom("a", "b", "c");
  const message = fc.oneof(
    fc.string().map((text): Message => ({ role: "user", text })),
    id.map((callId): Message => ({ role: "tool", callId, text: "result" })),
    fc.uniqueArray(id).map(
      (ids): Message => ({
        role: "assistant",
        text: "",
        calls: ids.map((id) => ({ id, name: "ls", arguments: "{}" })),
      }),
    ),
  );
  await fc.assert(
    fc.property(fc.array(message), (messages) => {
      const shape = (message: Message) => (message.role === "tool" ? message.callId : message);
      const expected = messages.flatMap((message) =>
        message.role === "tool"
          ? []
          : [message, ...(message.role === "assistant" ? message.calls.map(({ id }) => id) : [])],
      );
      expect(withCompletePairs(messages).map(shape)).toEqual(expected);
    }),
    { seed: 5 },
  );
});
