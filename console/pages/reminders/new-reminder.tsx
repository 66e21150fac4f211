import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../api/client.ts";
import { moment } from "../../lib/format.ts";
import { useAction } from "../../lib/use-action.ts";
import { Button } from "../../ui/button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Choices, Form, TextField } from "../../ui/fields.tsx";
import { Failure } from "../../ui/states.tsx";
import { toast } from "../../ui/toast.tsx";

const KINDS = [
  ["text", "Send a message"],
  ["task", "Run a task"],
] as const;
const RULES = [
  ["at", "Once"],
  ["every", "Repeating"],
  ["cron", "Cron"],
] as const;
const TIMINGS = {
  at: { label: "When", placeholder: "tomorrow 9:00" },
  every: { label: "Every", placeholder: "2 hours" },
  cron: { label: "Pattern", placeholder: "0 9 * * 1-5" },
};

export function NewReminder({
  space,
  onCreate,
  onClose,
}: {
  space: string;
  onCreate(): Promise<void>;
  onClose(): void;
}): VNode {
  const [kind, setKind] = useState<"text" | "task">("text");
  const [rule, setRule] = useState<keyof typeof TIMINGS>("at");
  const [content, setContent] = useState("");
  const [timing, setTiming] = useState("");
  const action = useAction();

  async function create(): Promise<void> {
    const { nextAt } = await api("createSchedule", { space, body: { [kind]: content, [rule]: timing } });
    await onCreate();
    onClose();
    if (nextAt) toast(`Scheduled for ${moment(nextAt)}.`);
  }

  return (
    <Dialog title="New reminder" onClose={onClose}>
      <Form onSubmit={() => action.run(create)}>
        <Choices label="Kind" options={KINDS} value={kind} onChange={setKind} />
        <TextField
          label={kind === "text" ? "Message" : "What Mull should do"}
          value={content}
          onChange={setContent}
        />
        <Choices label="Repetition" options={RULES} value={rule} onChange={setRule} />
        <TextField {...TIMINGS[rule]} value={timing} onChange={setTiming} />
        <p class="small muted">Times are in the zone that /timezone shows.</p>
        <Failure error={action.error} />
        <Button look="primary" busy={action.busy}>
          Schedule
        </Button>
      </Form>
    </Dialog>
  );
}
