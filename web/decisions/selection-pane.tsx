import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useRef } from "react";
import type { Decision } from "../../core/contract/records/decision.ts";
import { Button } from "../ui/button.tsx";
import { VirtualRows } from "../ui/virtual-rows.tsx";
import { AnswerBar } from "./answer-bar.tsx";
import { DecisionCard } from "./decision-card.tsx";
import { useStrings } from "./strings.ts";

interface SelectionPaneProps {
  decisions: Decision[];
  onClear: () => void;
  onAnswered: () => void;
}

/** Every selected decision in full, so that one answer for all still covers only what was shown. */
export function SelectionPane({ decisions, onClear, onAnswered }: SelectionPaneProps): ReactNode {
  const t = useStrings();
  const scroller = useRef<HTMLDivElement>(null);
  const virtualizer = useVirtualizer({
    count: decisions.length,
    getScrollElement: () => scroller.current,
    getItemKey: (index) => decisions[index]?.id ?? index,
    estimateSize: () => 400,
  });
  return (
    <section className="pane decision-pane selection-pane" aria-label={t.selected(decisions.length)}>
      <header className="bar">
        <h2 className="grow">{t.selected(decisions.length)}</h2>
        <Button variant="ghost" shortcut="Escape" onClick={onClear}>
          {t.clear}
        </Button>
      </header>
      <div className="scroll" ref={scroller} tabIndex={0}>
        <VirtualRows virtualizer={virtualizer} items={decisions}>
          {(decision) => <DecisionCard decision={decision} />}
        </VirtualRows>
      </div>
      <AnswerBar keyed ids={decisions.map(({ id }) => id)} onAnswered={onAnswered} />
    </section>
  );
}
