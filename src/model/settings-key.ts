import { hash } from "node:crypto";
import { type Settings, settingNames } from "../base/settings.ts";

const NAMES = settingNames.filter((name) =>
  /^OPENAI_|^MULL_(MODEL|REVIEW|FALLBACK|VISION|TRANSCRIPTION|SPEECH|EMBEDDING)(_|$)/.test(name),
);

/** Differs whenever a setting of any model does, such as an endpoint, a key or a name. It holds no secret. */
export function modelSettingsKey(settings: Settings): string {
  return hash("sha256", JSON.stringify(NAMES.map((name) => settings[name])), "base64url");
}
