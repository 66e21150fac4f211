import { UserError } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { onSettingsChange, type Settings } from "../base/settings.ts";
import type { Model } from "./model.ts";
import { createModels, type Models } from "./models.ts";
import { modelSettingsKey } from "./settings-key.ts";

/** Models that follow their settings. A request in flight ends on the model that it began with. */
export function liveModels(settings: Settings, log: Log): Models {
  let models = createModels(settings, log);
  let builtFrom = modelSettingsKey(settings);
  onSettingsChange(settings, () => {
    // Building anew forgets which endpoints are down.
    if (builtFrom === modelSettingsKey(settings)) return;
    models = createModels(settings, log);
    builtFrom = modelSettingsKey(settings);
  });

  function present<Role extends keyof Models>(role: Role): NonNullable<Models[Role]> {
    const model = models[role];
    if (!model) throw new UserError(`No model is set up to ${role}.`);
    return model;
  }
  const following = (role: "chat" | "review"): Model => ({
    get name(): string {
      return models[role].name;
    },
    complete: (request) => models[role].complete(request),
  });
  return {
    chat: following("chat"),
    review: following("review"),
    transcribe: (...args) => present("transcribe")(...args),
    speak: models.speak && ((...args) => present("speak")(...args)),
  };
}
