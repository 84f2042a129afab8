import type { ReactNode } from "react";
import type { Decision } from "../../core/contract/records/decision.ts";
import { Notice, RiskBadge } from "../ui/badge.tsx";
import { RelativeTime } from "../ui/time.tsx";
import { Untrusted } from "../ui/untrusted.tsx";
import { outcomeOf } from "./answering.ts";
import { DecisionContent } from "./decision-content.tsx";
import { DecisionFacts } from "./decision-facts.tsx";
import { headline, kindIcons, statusTones, textAt } from "./kinds.ts";
import { useStrings } from "./strings.ts";

export function DecisionCard({ decision }: { decision: Decision }): ReactNode {
  const t = useStrings();
  const { kind, status, detail, decided_at, note } = decision;
  const Icon = kindIcons[kind];
  const title =
    kind === "message" ? `${decision.requested_by} → #${textAt(detail, "channel")}` : headline(decision, t);
  return (
    <article className="decision-card">
      <header className="stack tight">
        <div className="row muted">
          <Icon aria-hidden />
          <span>
            {t.kinds[kind]} · <RelativeTime at={decision.created_at} />
          </span>
          <RiskBadge risk={decision.risk} />
        </div>
        <h2>
          <Untrusted text={title} />
        </h2>
      </header>
      {status !== "pending" && (
        <Notice tone={statusTones[status]}>
          <b>
            <Untrusted text={outcomeOf(decision, t)} />
          </b>{" "}
          {decided_at && <RelativeTime at={decided_at} />}
          {status === "approved" && detail.scope === "tool" && <p>{t.widened}</p>}
          {note && (
            <p>
              <Untrusted text={note} />
            </p>
          )}
        </Notice>
      )}
      <DecisionFacts decision={decision} />
      <DecisionContent decision={decision} />
      {status === "pending" && <p className="muted">{t.effects[kind]}</p>}
    </article>
  );
}
