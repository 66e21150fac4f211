import { withCompletePairs } from "../agent/pairs.ts";
import { MB } from "../base/bytes.ts";
import { UserError } from "../base/errors.ts";
import { type Image, type Model, ModelError } from "../model/model.ts";
import { imagesIn, imageTypeOf } from "../model/vision.ts";
import { literal } from "../text/strings.ts";
import type { Jail } from "../workspace/jail.ts";
import type { Journal, Media } from "./journal.ts";
import { type PersonMessage, type StoredMessage, updateMessage } from "./messages.ts";
import type { Outbox } from "./outbox.ts";

/** The run that an image came in, and three more for questions about it. */
const RECENT_RUNS = 4;
/** A full album. */
const MOST_IMAGES = 10;
const MOST_BASE64 = 28 * MB;
/** Providers start to refuse requests by their bytes at about this size. */
const HEAVY_BASE64 = 4 * MB;

/** Decides which of a conversation's images the model sees in one run. */
export function recentImages(
  journal: Journal,
  jail: Jail,
  outbox: Outbox,
): Pick<Media, "imagesOf"> & { guard(model: Model): Model } {
  const loaded = new Map<string, Image | undefined>();
  let recent: PersonMessage[] = [];

  /** The newest images within the limits, by message id and path. */
  function imagesOf(history: StoredMessage[]): Map<number, Map<string, Image>> {
    const said = history.filter((message) => message.role === "user");
    const runs = [...new Set(said.map(({ run }) => run))].slice(-RECENT_RUNS);
    recent = said.filter(({ run, received }) => received && runs.includes(run));
    const shown = new Map<number, Map<string, Image>>();
    let [count, size] = [0, 0];
    for (const { id, received = [] } of recent.toReversed()) {
      for (const { path, isVisible } of received) {
        const image =
          path && isVisible && loaded.getOrInsertComputed(`${id} ${path}`, () => load(jail, path));
        if (!image) continue;
        size += image.base64.length;
        if (++count > MOST_IMAGES || size > MOST_BASE64) return shown;
        shown.getOrInsert(id, new Map()).set(path, image);
      }
    }
    return shown;
  }

  /** If the model refuses the images, the person is told, and the conversation goes on without them. */
  function guard(model: Model): Model {
    return {
      name: model.name,
      complete: async (request) => {
        try {
          return await model.complete(request);
        } catch (error) {
          const reason = error instanceof ModelError && refusalOf(error, imagesIn(request));
          if (!reason) throw error;
          await hideImages(reason);
          return model.complete({ ...request, messages: withCompletePairs(journal.prompt()) });
        }
      },
    };
  }

  function hideImages(reason: string): Promise<void> {
    return journal.write(async (tx) => {
      for (const message of recent) {
        const received = message.received?.map((file) =>
          file.isVisible ? { ...file, isVisible: false } : file,
        );
        await updateMessage(tx.db, message, { received });
      }
      const text = `${literal(reason)} I'll answer without looking at what you sent.`;
      await outbox.enqueue(tx, journal.conversation, { text });
    });
  }

  return { imagesOf, guard };
}

/** The file may have been moved or changed since it came. */
function load(jail: Jail, path: string): Image | undefined {
  try {
    const bytes = jail.kind(path) === "file" ? jail.read(path)?.bytes : undefined;
    const mime = bytes && imageTypeOf(bytes);
    return mime ? { mime, base64: bytes.toString("base64") } : undefined;
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

function refusalOf({ kind, message }: ModelError, images: Image[]): string | undefined {
  if (images.length === 0) return undefined;
  if (kind === "no-vision") return message;
  if (kind === "rejected") return `The model did not take the image. ${message}`;
  const size = images.reduce((sum, { base64 }) => sum + base64.length, 0);
  return kind === "overflow" && size > HEAVY_BASE64 ? "The images are too large for the model." : undefined;
}
