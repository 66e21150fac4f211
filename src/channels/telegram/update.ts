import * as z from "zod";

// The parts of a Bot API update that Mull reads.

const userSchema = z.object({
  id: z.number(),
  is_bot: z.boolean().optional(),
  first_name: z.string().default(""),
  last_name: z.string().optional(),
  username: z.string().optional(),
});
const chatSchema = z.object({ id: z.number(), type: z.string(), title: z.string().default("") });
const fileSchema = z.object({
  file_id: z.string().optional(),
  file_size: z.number().optional(),
  file_name: z.string().optional(),
  mime_type: z.string().optional(),
});
const entitiesSchema = z.array(
  z.object({ offset: z.number(), length: z.number(), url: z.string().optional() }),
);
const postSchema = z.looseObject({
  message_id: z.number(),
  chat: chatSchema,
  message_thread_id: z.number().optional(),
  is_topic_message: z.boolean().optional(),
  from: userSchema.optional(),
  text: z.string().optional(),
  caption: z.string().optional(),
  photo: z.array(fileSchema).optional(),
  document: fileSchema.optional(),
  voice: fileSchema.optional(),
  audio: fileSchema.optional(),
});
const messageSchema = postSchema.extend({
  date: z.number().optional(),
  sender_chat: chatSchema.optional(),
  entities: entitiesSchema.optional(),
  caption_entities: entitiesSchema.optional(),
  media_group_id: z.string().optional(),
  reply_to_message: postSchema.optional(),
  quote: z.object({ text: z.string() }).optional(),
  migrate_to_chat_id: z.number().optional(),
  migrate_from_chat_id: z.number().optional(),
});
export const updateSchema = z.object({
  message: messageSchema.optional(),
  callback_query: z
    .object({ id: z.string(), from: userSchema, data: z.string().optional(), message: postSchema.optional() })
    .optional(),
});

export type User = z.output<typeof userSchema>;
export type Post = z.output<typeof postSchema>;
export type Message = z.output<typeof messageSchema>;
