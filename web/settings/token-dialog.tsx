import type { ReactNode } from "react";
import { Button } from "../ui/button.tsx";
import { Command } from "../ui/command.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { useStrings } from "./strings.ts";

export function TokenDialog({ token, onClose }: { token: string; onClose: () => void }): ReactNode {
  const t = useStrings().token;
  return (
    <Dialog title={t.title} onClose={onClose}>
      <p>{t.help}</p>
      <Command text={token} />
      <div className="row end">
        <Button variant="primary" onClick={onClose}>
          {t.done}
        </Button>
      </div>
    </Dialog>
  );
}
