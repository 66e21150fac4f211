import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api/client.ts";
import type { Setting } from "../api/types.ts";
import { useAction } from "../lib/use-action.ts";
import { useLoad } from "../lib/use-load.ts";
import { Button } from "../ui/button.tsx";
import { ConfirmButton } from "../ui/dialog.tsx";
import { Form, inputType, SearchField } from "../ui/fields.tsx";
import { Page } from "../ui/layout.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Badge, Failure, Loaded, Notice } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";

export function SettingsPage(): VNode {
  const settings = useLoad(() => api("settings"), []);
  const [filter, setFilter] = useState("");
  const matches = ({ name, description }: Setting): boolean =>
    `${name} ${description}`.toLowerCase().includes(filter.trim().toLowerCase());
  return (
    <Page
      wide
      title="Settings"
      lead="Most take effect at once. A secret can be replaced, but is never shown."
      actions={<SearchField label="Find a setting" value={filter} onChange={setFilter} />}
    >
      <Loaded load={settings}>
        {({ items }) => {
          const found = items.filter(matches);
          if (found.length === 0) return <p class="muted">No setting matches.</p>;
          return (
            <ul class="card rows">
              {found.map((setting) => (
                <SettingRow key={setting.name} setting={setting} onChange={settings.reload} />
              ))}
            </ul>
          );
        }}
      </Loaded>
    </Page>
  );
}

function SettingRow({ setting, onChange }: { setting: Setting; onChange(): Promise<void> }): VNode {
  const { name, description, value, isSet, isSecret } = setting;
  const [typed, setTyped] = useState<string>();
  const [needsRestart, setNeedsRestart] = useState(false);
  const action = useAction();
  const isFixed = setting.source === "environment";
  const isChanged = typed !== undefined && typed !== (value ?? "");

  async function change(to: string | null): Promise<void> {
    const { needRestart } = await api("changeSettings", { body: { changes: { [name]: to } } });
    await onChange();
    setTyped(undefined);
    setNeedsRestart(needRestart.includes(name));
    toast(`Saved ${name}.`);
  }

  return (
    <li class="stack tight">
      <Form class="setting" onSubmit={() => isChanged && action.run(() => change(typed || null))}>
        <div>
          <label for={name}>
            <code>
              <strong>{name}</strong>
            </code>
          </label>{" "}
          {isFixed ? <Badge>Set by the environment</Badge> : !setting.live && <Badge>Needs a restart</Badge>}
          <div class="small muted">
            <Markdown text={description} />
          </div>
        </div>
        <div class="row">
          <input
            id={name}
            class="grow"
            {...inputType(isSecret)}
            disabled={isFixed}
            autocomplete={isSecret ? "new-password" : "off"}
            placeholder={isSet ? "Set, and hidden" : "Not set"}
            value={typed ?? value ?? ""}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
          {isChanged && (
            <Button look="primary" label={`Save ${name}`} busy={action.busy}>
              Save
            </Button>
          )}
          {isSecret && isSet && !isChanged && !isFixed && (
            <ConfirmButton
              verb="Unset"
              what={name}
              consequence="The secret cannot be brought back."
              onConfirm={() => change(null)}
            />
          )}
        </div>
      </Form>
      <Failure error={action.error} />
      {needsRestart && <Notice tone="warn">Restart Mull for this to take effect.</Notice>}
    </li>
  );
}
