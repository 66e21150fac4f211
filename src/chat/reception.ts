import { LRUCache } from "lru-cache";
import type { Settings } from "../base/settings.ts";
import { literal, oneLine, plural } from "../base/text.ts";
import { MINUTE } from "../base/time.ts";
import type { Db, Store, Tx } from "../store/store.ts";
import type { Access, Account } from "./access.ts";
import type { Inbound, InboundContent } from "./channel.ts";
import { type Conversation, conversationAt, touchConversation } from "./conversations.ts";
import type { Shortcut } from "./feature.ts";
import { addToInbox, isInInbox, type Order, type Turn } from "./inbox.ts";
import type { Outbox } from "./outbox.ts";

interface Parts {
  store: Store;
  settings: Settings;
  access: Access;
  outbox: Outbox;
  shortcuts: readonly Shortcut[];
  isCommand(name: string): boolean;
  onAccepted(conversation: Conversation, work: Turn | Order): void;
}

/** Work to store, or else an answer from code. With neither, the event is dropped. */
interface Decision {
  work?: Turn | Order;
  answer?: string;
}

/** Decides what each inbound event is and stores it, before the platform is acknowledged. */
export class Reception {
  private readonly counts = new LRUCache<string, number>({
    maxSize: 100_000,
    sizeCalculation: () => 1,
    ttl: MINUTE,
    noUpdateTTL: true,
  });

  constructor(private readonly parts: Parts) {}

  receive(channel: string, events: Inbound[]): Promise<void> {
    return this.parts.store.write(async (tx) => {
      for (const event of events) {
        if (!(await isInInbox(tx.db, channel, event.id))) await this.accept(tx, channel, event);
      }
    });
  }

  private async accept(tx: Tx, channel: string, event: Inbound): Promise<void> {
    const account = await this.parts.access.identify(tx.db, channel, event.sender);
    const conversation = conversationAt(channel, event.address, account.space);
    const { work, answer } = await this.decide(tx.db, account, conversation, event.content);
    await touchConversation(tx.db, conversation);
    await addToInbox(tx.db, conversation, event.id, account.id, work);
    if (answer) await this.parts.outbox.enqueue(tx, conversation, { text: answer });
    if (work) tx.afterCommit(() => this.parts.onAccepted(conversation, work));
  }

  private async decide(
    db: Db,
    account: Account,
    conversation: Conversation,
    content: InboundContent,
  ): Promise<Decision> {
    const { access, settings } = this.parts;
    const excess = access.isOwner(account) ? 0 : this.count(account) - settings.MULL_MAX_MESSAGES_PER_MINUTE;
    if (excess > 1) return {};
    if (excess === 1) {
      const limit = plural(settings.MULL_MAX_MESSAGES_PER_MINUTE, "message");
      return { answer: `That's more than ${limit} a minute. Please wait a minute, and send the rest again.` };
    }
    if (content.kind === "message" && (await access.claim(db, account, content.text))) {
      return { answer: "You are now the owner of this bot. Say hello, or send /help." };
    }
    if (!access.mayChat(account)) {
      const code = await access.pairingCode(db, account);
      return { answer: `This assistant is private. Ask its owner to let you in with \`/pair ${code}\`.` };
    }
    if (content.kind === "unsupported")
      return { answer: `I can't read ${literal(content.what)}. Please send text.` };
    if (content.kind === "button") return { work: buttonOrder(content.data) };
    if (content.text.length > settings.MULL_MAX_MESSAGE_CHARS) {
      const limit = plural(settings.MULL_MAX_MESSAGE_CHARS, "character");
      return {
        answer: `That message is over the limit of ${limit}, so I didn't read it. Please send it in parts.`,
      };
    }

    const { text, forwarded, replyTo } = content;
    const order = forwarded ? undefined : await this.orderIn(db, conversation, content);
    return {
      work: order ?? { kind: "message", text, forwarded, quoted: replyTo && oneLine(replyTo.text, 2000) },
    };
  }

  private async orderIn(
    db: Db,
    conversation: Conversation,
    message: Extract<InboundContent, { kind: "message" }>,
  ): Promise<Order | undefined> {
    const [, sign, typedName = "", args = ""] =
      /^([/!])([a-z][\w-]*)(?:\s+(.*))?$/is.exec(message.text.trim()) ?? [];
    const name = typedName.toLowerCase();
    for (const shortcut of this.parts.shortcuts) {
      const data = await shortcut(db, conversation, message);
      if (data) return buttonOrder(data);
    }
    return sign === "/" || (sign === "!" && this.parts.isCommand(name))
      ? { kind: "command", name, args }
      : undefined;
  }

  private count({ id }: Account): number {
    const count = (this.counts.get(id) ?? 0) + 1;
    this.counts.set(id, count);
    return count;
  }
}

function buttonOrder(data: string): Order {
  const [name = "", ...args] = data.split(":");
  return { kind: "button", name, args: args.join(":") };
}
