import * as z from "zod";
import { flag, mapOf, oneOrList, seconds, section, type Text } from "./fields.ts";

export type SshHostConfig = z.output<ReturnType<typeof sshHosts>>[string];

const FINGERPRINT = /SHA256:[A-Za-z0-9+/]{43}(?![A-Za-z0-9+/])/;

export function sshHosts(text: Text) {
  const badPort = "must be a number from 1 to 65535";
  // A whole line of `ssh-keygen -l` will do.
  const fingerprint = text
    .transform((line) => FINGERPRINT.exec(line)?.[0])
    .pipe(z.string("must be a fingerprint that starts with SHA256:, as `ssh-keygen -lf KEY.pub` prints it"));
  return mapOf(
    section({
      description: z.string().optional(),
      address: text,
      port: text.transform(Number).pipe(z.int(badPort).min(1, badPort).max(65535, badPort)).default(22),
      user: text,
      /** SHA256 fingerprints. With none, the first connection is refused and shows the host's. */
      host_key: oneOrList(fingerprint),
      key_file: text.optional(),
      passphrase: text.optional(),
      password: text.optional(),
      /** The path of an agent's socket. */
      agent: text.optional(),
      /** Commands that need no approval. The model sees these and the description, so no variable is filled in. */
      allow: oneOrList(z.string().trim()),
      timeout_seconds: seconds(text, 60),
      /** Whether the user's login shell is a POSIX shell. */
      posix: flag.default(true),
    }).refine(
      ({ key_file, password, agent }) => key_file || password || agent,
      "needs `key_file`, `password` or `agent`",
    ),
  );
}
