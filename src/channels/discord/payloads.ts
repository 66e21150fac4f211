import * as z from "zod";

const userSchema = z.object({
  id: z.string(),
  username: z.string(),
  global_name: z.string().nullish(),
  bot: z.boolean().optional(),
});

export const memberSchema = z.object({
  user: userSchema.optional(),
  nick: z.string().nullish(),
  pending: z.boolean().optional(),
  flags: z.number().default(0),
});

const attachmentSchema = z.object({
  id: z.string(),
  filename: z.string(),
  content_type: z.string().default("application/octet-stream"),
  size: z.number(),
  url: z.string(),
  /** Only a voice message has one. */
  waveform: z.string().nullish(),
});

/** What a message shares with the copy of it in a forward. */
const bodySchema = z.object({
  content: z.string().default(""),
  mentions: z.array(userSchema.extend({ member: memberSchema.optional() })).default([]),
  attachments: z.array(attachmentSchema).default([]),
  sticker_items: z.array(z.unknown()).default([]),
  poll: z.unknown().optional(),
});

export const messageSchema = bodySchema.extend({
  id: z.string(),
  type: z.number(),
  channel_id: z.string(),
  /** Like `member`, absent from a message that was read from history. */
  guild_id: z.string().optional(),
  member: memberSchema.optional(),
  author: userSchema,
  webhook_id: z.string().optional(),
  mention_roles: z.array(z.string()).default([]),
  referenced_message: bodySchema.extend({ id: z.string(), author: userSchema }).nullish(),
  message_snapshots: z.array(z.object({ message: bodySchema })).default([]),
});

const valueSchema = z.object({ name: z.string(), value: z.string() });

export const interactionSchema = z.object({
  id: z.string(),
  token: z.string(),
  type: z.number(),
  channel_id: z.string(),
  guild_id: z.string().optional(),
  member: memberSchema.optional(),
  user: userSchema.optional(),
  data: z.object({
    name: z.string().optional(),
    custom_id: z.string().optional(),
    options: z.array(z.object({ name: z.string(), options: z.array(valueSchema).default([]) })).default([]),
  }),
});

export type User = z.output<typeof userSchema>;
export type Member = z.output<typeof memberSchema>;
export type Body = z.output<typeof bodySchema>;
export type Message = z.output<typeof messageSchema>;
export type Interaction = z.output<typeof interactionSchema>;

/** A forward has no text or files of its own. */
export function bodyOf(message: Message): Body {
  return message.message_snapshots[0]?.message ?? message;
}
