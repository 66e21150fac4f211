import { groupNeighbours } from "../base/neighbours.ts";
import type { Db, Tx } from "../store/store.ts";
import { literal, oneLine, plural } from "../text/strings.ts";
import {
  type Account,
  findAccount,
  groupAccountId,
  identifyGroup,
  identifyPerson,
  moveGroup,
  updateAccount,
  WEB,
} from "./accounts.ts";
import type { Channel, Inbound, InboundContent } from "./channel.ts";
import { type Conversation, conversationAt, findConversations, touchConversation } from "./conversations.ts";
import type { Uses } from "./core.ts";
import type { Shortcut } from "./feature.ts";
import { addToInbox, type Interaction, isInInbox, type Turn } from "./inbox.ts";
import { Rate } from "./rate.ts";

const SHORT_BATCH = 20;

interface Parts extends Uses<"store" | "settings" | "access" | "outbox"> {
  shortcuts: readonly Shortcut[];
  isCommand(name: string, space: string): boolean;
  onAccepted(conversation: Conversation, work: Turn | Interaction): void;
}

/** Work to store, or else an answer from code. With neither, the event is dropped. */
interface Decision {
  work?: Turn | Interaction;
  answer?: string;
}

/** An event, with who and where it is from. `place` is the group's account, or else the person's. */
interface Arrival {
  event: Inbound;
  person: Account;
  place: Account;
  conversation: Conversation;
  isColleague: boolean;
  content: Exclude<InboundContent, { kind: "moved" }>;
}

export type Receive = (channel: Channel, events: Inbound[]) => Promise<void>;

/** Decides what each inbound event is and stores it, before the platform is acknowledged. */
export function createReception(parts: Parts): Receive {
  const { store, settings, access, outbox, shortcuts, isCommand, onAccepted } = parts;
  const rate = new Rate(settings.MULL_MAX_MESSAGES_PER_MINUTE);

  async function accept(tx: Tx, channel: string, event: Inbound, organisation?: string): Promise<void> {
    const { content, group } = event;
    // The server has asked `isAdmitted` for this very request.
    const isColleague = organisation !== undefined || channel === WEB;
    if (content.kind === "moved") return group && moveGroup(tx.db, channel, group.id, content.to);
    const isOverheard = content.kind === "message" && content.overheard;
    if (isOverheard && !(await hasJoined(tx.db, channel, event, isColleague))) return;

    const person = await identifyPerson(tx.db, channel, event.sender);
    const place = group ? await identifyGroup(tx.db, channel, group) : person;
    if (isOverheard && access.isRevoked(person)) return;
    // A guest in a colleagues' channel says nothing about the channel.
    const isJudged = organisation || (!group && !isColleague && !access.mayChat(place));
    if (isJudged && place.admitted_by !== (organisation ?? null))
      await updateAccount(tx.db, place.id, { admitted_by: organisation ?? null });
    const conversation = conversationAt(channel, event.address, place);
    const open = content.kind === "message" && content.openCommand;
    if (open && !isCommand(open, conversation.space)) return;
    const arrival = { event, person, place, conversation, isColleague, content };
    const { work, answer } = await decide(tx.db, arrival);
    await touchConversation(tx.db, conversation);
    await addToInbox(tx.db, conversation, event.id, person.id, work);
    if (answer) await outbox.enqueue(tx, conversation, { text: answer, needsNoAccess: true });
    if (work) tx.afterCommit(() => onAccepted(conversation, work));
  }

  async function hasJoined(
    db: Db,
    channel: string,
    { group, address }: Inbound,
    isColleague: boolean,
  ): Promise<boolean> {
    const place = group && (await findAccount(db, groupAccountId(channel, group.id)));
    if (!place || !address.thread || !access.mayChat(place, isColleague)) return false;
    const { id } = conversationAt(channel, address, place);
    return (await findConversations(db, { id })).length > 0;
  }

  async function decide(
    db: Db,
    { event, person, place, conversation, isColleague, content }: Arrival,
  ): Promise<Decision> {
    const pace = access.isOwner(person) ? "within" : rate.judge(person.id, event);
    if (pace === "over") return {};
    if (pace === "first-over") {
      const limit = plural(settings.MULL_MAX_MESSAGES_PER_MINUTE, "message");
      return { answer: `That's more than ${limit} a minute. Please wait a minute, and send the rest again.` };
    }
    if (
      content.kind === "message" &&
      !conversation.isGroup &&
      (await access.claim(db, person, content.text))
    ) {
      return { answer: "You are now the owner of this bot. Say hello, or send /help." };
    }
    const interaction =
      content.kind === "message" && !content.forwarded
        ? await interactionIn(db, conversation, content)
        : undefined;
    const isApproving =
      interaction?.kind === "command" && interaction.name === "pair" && access.isOwner(person);
    const isLetIn = isApproving || access.mayChat(place, isColleague);
    if (!isLetIn || access.isRevoked(person)) {
      const outsider = isLetIn ? person : place;
      const whom = outsider.kind === "group" ? "this group" : "you";
      const code = await access.pairingCode(db, outsider);
      return { answer: `This assistant is private. Ask its owner to let ${whom} in with \`/pair ${code}\`.` };
    }
    if (content.kind === "unsupported")
      return { answer: `I can't read ${literal(content.what)}. Please send text.` };
    if (content.kind === "button") return { work: buttonPress(content.data) };
    if (content.text.length > settings.MULL_MAX_MESSAGE_CHARS) {
      const limit = plural(settings.MULL_MAX_MESSAGE_CHARS, "character");
      return {
        answer: `That message is over the limit of ${limit}, so I didn't read it. Please send it in parts.`,
      };
    }

    const { text, forwarded, replyTo, attachments, inAlbum } = content;
    const quoted = replyTo && oneLine(replyTo.text, 2000);
    const speaker = conversation.isGroup ? person.name : undefined;
    return {
      work: interaction ?? { kind: "message", text, forwarded, quoted, speaker, attachments, inAlbum },
    };
  }

  async function interactionIn(
    db: Db,
    conversation: Conversation,
    message: Extract<InboundContent, { kind: "message" }>,
  ): Promise<Interaction | undefined> {
    const [, sign, typedName = "", args = ""] =
      /^([/!])([a-z][\w-]*)(?:\s+(.*))?$/is.exec(message.text.trim()) ?? [];
    const name = typedName.toLowerCase();
    for (const shortcut of shortcuts) {
      const data = await shortcut(db, conversation, message);
      if (data) return buttonPress(data);
    }
    return sign === "/" || (sign === "!" && isCommand(name, conversation.space))
      ? { kind: "command", name, args }
      : undefined;
  }

  return async (channel, events) => {
    const found = await Promise.all(events.map((event) => access.organisationOf(channel, event)));
    const organisations = new Map(events.map((event, index) => [event, found[index]]));
    for (const batch of store.cluster ? inShortBatches(events) : [events]) {
      await store.write(async (tx) => {
        for (const event of batch) {
          if (await isInInbox(tx.db, channel.name, event.id)) continue;
          await accept(tx, channel.name, event, organisations.get(event));
        }
      });
    }
  };
}

/** Every node waits for a transaction. Events that follow each other in one chat stay together. */
function inShortBatches(events: Inbound[]): Inbound[][] {
  return groupNeighbours(
    events,
    ({ address }, previous, size) => size < SHORT_BATCH || address.chat === previous.address.chat,
  );
}

function buttonPress(data: string): Interaction {
  const [name = "", ...args] = data.split(":");
  return { kind: "button", name, args: args.join(":") };
}
