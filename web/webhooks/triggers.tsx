import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import type { TriggerState } from "../../core/contract/records/trigger.ts";
import { useRead } from "../api/queries.ts";
import { ConfirmButton } from "../settings/confirm-button.tsx";
import { ItemLink } from "../settings/item-link.tsx";
import { DialogButton } from "../ui/dialog-button.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/page.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Untrusted } from "../ui/untrusted.tsx";
import { useChosen } from "./chosen.ts";
import { useStrings } from "./strings.ts";
import { TriggerDetail } from "./trigger-detail.tsx";
import { TriggerDialog } from "./trigger-dialog.tsx";

export function Triggers(): ReactNode {
  const { triggers: t, ...all } = useStrings();
  const triggers = useRead("trigger_list", {});
  const chosen = useChosen(triggers.data?.items);
  const columns: Column<TriggerState>[] = [
    { title: all.name, cell: ({ name }) => <ItemLink text={name} /> },
    { title: t.harness, secondary: true, cell: ({ harness }) => <Untrusted text={harness} /> },
    {
      title: t.source,
      secondary: true,
      cell: ({ source }) => (source === "github" ? "GitHub" : "Standard Webhooks"),
    },
    {
      title: t.today,
      cell: ({ usage, max_runs_per_day: maxRuns, max_cost_usd_per_day: maxCost }) =>
        `${t.runs(usage.runs, maxRuns)} · ${usage.cost_usd.toFixed(2)}${maxCost ? ` / ${maxCost}` : ""} USD`,
    },
    {
      title: all.actions,
      end: true,
      cell: ({ name, trigger_id }) => (
        <ConfirmButton
          verb={all.remove}
          target={name}
          consequence={t.removeHelp}
          operation="trigger_remove"
          input={{ trigger: trigger_id }}
        />
      ),
    },
  ];
  const add = (
    <DialogButton icon={Plus} needs="owner" dialog={(close) => <TriggerDialog onClose={close} />}>
      {t.add}
    </DialogButton>
  );
  return (
    <>
      <Section title={t.title} actions={add}>
        <p className="muted">{t.help}</p>
        <Loaded query={triggers}>
          {({ items }) =>
            items.length > 0 ? (
              <Table label={t.title} columns={columns} rows={items} rowKey={({ name }) => name} />
            ) : (
              <p>{t.none}</p>
            )
          }
        </Loaded>
      </Section>
      {chosen && <TriggerDetail trigger={chosen} />}
    </>
  );
}
