import { setImmediate as nextTurn } from "node:timers/promises";

/** Shapes that their issuers made recognisable. Plain hashes and UUIDs have none of them. */
const KEY_SHAPES: Record<string, RegExp> = {
  "a model provider's key":
    /sk-(?:[a-z]+\d*-){0,3}(?=[\w-]{0,200}?[A-Za-z0-9]{20})[\w-]{20,}|(?:gsk_|hf_|xai-|pplx-)[A-Za-z0-9]{30,}/,
  "an AWS key": /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  "a Google key": /AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{40,}/,
  "a GitHub token": /gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}/,
  "a GitLab token": /glpat-[\w-]{20,}/,
  "a package registry's token": /npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{40,}/,
  "a Stripe key": /(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{20,}/,
  "a SendGrid key": /SG\.[\w-]{22}\.[\w-]{43}/,
  "a Slack token": /(?:xox[abeprs]|xapp)-\d[\w-]{15,}|hooks\.slack\.com\/services\/[\w/]{30,}/,
  "a Telegram token": /(?:bot)?\d{6,12}:AA[\w-]{30,}/,
  "a Discord token": /[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}|discord\.com\/api\/webhooks\/\d+\/[\w-]{40,}/,
  "a signed web token": /eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{20,}/,
  "a private key":
    /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:\s|\\n|[\w-]+: [\w,-]+)+[A-Za-z0-9+/]{40}(?:[A-Za-z0-9+/=\s]|\\n)*/,
};

const PASSWORD =
  "pass(?:word|wd|phrase|wort)|kennwort|wachtwoord|contraseña|senha|mot de passe|hasło|пароль|密码|密碼|パスワード|비밀번호";
const KEY_NAME =
  "(?:api|access|auth|secret|private|bot)[ _-]?(?:key|token)|client[ _-]?secret|_token|_secret";
const IS = String.raw`(?:\\?["'*\x60]){0,2}(?: for [\w.-]{1,30})?(?: {0,3}[:=：是は는—] {0,3}| (?:is|ist|es|est|é|è|это):? )(?:\\?["'*\x60] ?){0,2}`;
const VALUE = String.raw`[\w!#$%&*+./<=>?@^~{}()\[\]-]`;

/** In each, the last group is the secret. Those marked `isGuess` go by the words around it. */
const PATTERNS = [
  ...Object.entries(KEY_SHAPES).map(([kind, { source }]) => ({
    kind,
    pattern: new RegExp(String.raw`(?:(?<![A-Za-z0-9])|(?<=\\n))(${source})`, "g"),
    isGuess: false,
  })),
  ...Object.entries({
    "a password": `(?:${PASSWORD})${IS}(${VALUE}{6,200})`,
    "a key": `(?:(?:${KEY_NAME})${IS}|bearer )(${VALUE}{16,200})`,
    "a password in a link": String.raw`://[\w.%-]{0,60}:([\w!$%&*+.=^~-]{6,200})(?=@)`,
  }).map(([kind, source]) => ({ kind, pattern: new RegExp(source, "gi"), isGuess: true })),
];

const PLACEHOLDER = /x{6}|\*{3}|example|your[_-]/i;
/** A variable, a path, an expression or the name of a password manager. */
const REFERENCE =
  /^(?:[$<{[%/~]|\.\.?\/|1password)|^[a-z_][\w.]*[([]|^(?:process|os|env|self|this|args|config)\./i;

/** Such as `S3_DEPLOY_KEY` or `id_ed25519_work.pem`. A password may look like that, but an issued key does not. */
const NAME =
  /^(?:[A-Z]{1,12}\d{0,5}(?:_[A-Z]{0,12}\d{0,5}){2,}|[a-z]{1,12}\d{0,5}(?:[_.][a-z]{0,12}\d{0,5}){2,})\.?$/;

function looksLikePassword(value: string): boolean {
  return /[a-z]/i.test(value)
    ? /\d|[!#%&*@^]\w/.test(value) && !REFERENCE.test(value)
    : /^\d{6,}\.?$/.test(value);
}

export interface Secret {
  /** Such as "an AWS key". */
  kind: string;
  value: string;
  /** Told by a word such as "password" before it, not by its own shape. */
  isGuess: boolean;
}

export function findSecrets(text: string): Secret[] {
  return PATTERNS.flatMap(({ kind, pattern, isGuess }) =>
    [...text.matchAll(pattern)]
      .map((match) => ({ kind, value: match.at(-1) ?? "", isGuess }))
      .filter(({ value }) => kind !== "a key" || !NAME.test(value))
      .filter(({ value }) => !PLACEHOLDER.test(value) && (!isGuess || looksLikePassword(value))),
  );
}

const CHARS_A_TURN = 80_000;
/** Longer than any private key. */
const OVERLAP = 20_000;

/** For a text of any size. Other chats go on meanwhile. */
export async function scanForSecrets(text: string): Promise<Secret[]> {
  const found = new Map<string, Secret>();
  const lineAt = (index: number): number => text.indexOf("\n", index) + 1 || text.length;
  for (let start = 0; start < text.length; start = lineAt(start + CHARS_A_TURN)) {
    if (start > 0) await nextTurn();
    const part = text.slice(start, lineAt(start + CHARS_A_TURN + OVERLAP));
    for (const secret of findSecrets(part)) found.set(secret.value, secret);
  }
  // One that the end of a part cut short is found whole in the next, and must be replaced first.
  return [...found.values()].sort((a, b) => b.value.length - a.value.length);
}

/** Those of Mull's own keys that stand in a text. A local server's key is often a plain word, and does not count. */
export function findOwnKeys(text: string, keys: string[]): Secret[] {
  return keys
    .filter((key) => (key.length >= 16 || /\d/.test(key)) && text.includes(key))
    .map((value) => ({ kind: "one of Mull's own keys", value, isGuess: false }));
}

export const REDACTED = "[redacted]";

export function withoutSecrets(text: string, secrets: Secret[] = findSecrets(text)): string {
  return secrets.reduce((rest, { value }) => rest.replaceAll(value, REDACTED), text);
}
