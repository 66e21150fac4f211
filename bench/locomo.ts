import { readFileSync } from "node:fs";
import * as z from "zod";

const turnsSchema = z.array(
  z.object({
    speaker: z.string(),
    dia_id: z.string(),
    text: z.string(),
    blip_caption: z.string().optional(),
  }),
);
const samplesSchema = z.array(
  z.object({
    sample_id: z.string(),
    conversation: z.record(z.string(), z.unknown()),
    qa: z.array(z.object({ question: z.string(), evidence: z.array(z.string()), category: z.number() })),
  }),
);

export interface Sample {
  name: string;
  messages: { id: string; conversation: string; at: string; author: string; text: string }[];
  questions: { question: string; evidence: string[] }[];
}

/** Questions that the conversation does not answer. */
const UNANSWERABLE = 5;

/** Such as `1:56 pm on 8 May, 2023`. */
function isoTime(written: unknown): string {
  const [time, date] = z.string().parse(written).split(" on ");
  return new Date(`${date} ${time} UTC`).toISOString();
}

export function readLocomo(path: string): Sample[] {
  return samplesSchema
    .parse(JSON.parse(readFileSync(path, "utf8")))
    .map(({ sample_id: name, conversation, qa }) => {
      const messages = Object.keys(conversation)
        .filter((key) => /^session_\d+$/.test(key))
        .flatMap((key) =>
          turnsSchema.parse(conversation[key]).map((turn) => ({
            id: turn.dia_id,
            conversation: name,
            at: isoTime(conversation[`${key}_date_time`]),
            author: turn.speaker,
            text: [turn.text, turn.blip_caption].filter(Boolean).join(" "),
          })),
        );
      const ids = new Set(messages.map(({ id }) => id));
      const questions = qa.filter(
        ({ category, evidence }) =>
          category !== UNANSWERABLE && evidence.length > 0 && evidence.every((id) => ids.has(id)),
      );
      return { name, messages, questions };
    });
}

export function recallOf(evidence: string[], found: string[]): number {
  const turns = [...new Set(evidence)];
  return turns.filter((id) => found.includes(id)).length / turns.length;
}
