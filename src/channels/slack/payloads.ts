import * as z from "zod";

export const fileSchema = z.object({
  name: z.string().nullish(),
  mimetype: z.string().optional(),
  subtype: z.string().nullish(),
  size: z.number().optional(),
  url_private: z.string().optional(),
});

/** An attachment is a link's preview, unless it is marked as a shared message. */
const attachmentSchema = z.object({
  is_share: z.boolean().optional(),
  is_msg_unfurl: z.boolean().optional(),
  ts: z.coerce.string().optional(),
  text: z.string().optional(),
  files: z.array(fileSchema).default([]),
});

export const eventSchema = z.object({
  event: z.looseObject({ type: z.string(), subtype: z.string().optional() }),
});

export const messageSchema = z.object({
  channel: z.string(),
  user: z.string(),
  ts: z.string(),
  thread_ts: z.string().optional(),
  parent_user_id: z.string().optional(),
  text: z.string().default(""),
  files: z.array(fileSchema).default([]),
  attachments: z.array(attachmentSchema).default([]),
});

export const commandSchema = z.object({
  channel_id: z.string(),
  user_id: z.string(),
  trigger_id: z.string(),
  text: z.string().default(""),
});

export const pressSchema = z.object({
  user: z.object({ id: z.string() }),
  channel: z.object({ id: z.string() }),
  message: z.object({ ts: z.string(), thread_ts: z.string().optional() }),
  actions: z.tuple([z.object({ value: z.string(), action_ts: z.string() })]),
});

export type SlackFile = z.output<typeof fileSchema>;
export type Message = z.output<typeof messageSchema>;
export type Command = z.output<typeof commandSchema>;
export type Press = z.output<typeof pressSchema>;
