import { ArrowUp } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ChannelRecord } from "../../core/contract/records/messaging.ts";
import { useAction } from "../api/actions.ts";
import { useCan } from "../api/role.ts";
import { Button } from "../ui/button.tsx";
import { TextArea } from "../ui/fields.tsx";
import { Problem } from "../ui/problem.tsx";
import { useStrings } from "./strings.ts";

/** The members that the text tags. A full stop after a name ends the sentence. */
function mentioned(text: string, members: string[]): string[] {
  const tags = Array.from(text.toLowerCase().matchAll(/(?<!\w)@([\w.-]*\w)/g), ([, name]) => name);
  return members.filter((name) => tags.includes(name.toLowerCase()));
}

/** Unsent text outlives a look at another conversation. */
const drafts = new Map<string, string>();

export function Composer({
  channel,
  conversation,
}: {
  channel: ChannelRecord;
  conversation?: string;
}): ReactNode {
  const t = useStrings();
  const place = conversation ?? channel.id;
  const [text, setText] = useState(drafts.get(place) ?? "");
  const post = useAction("message_post", { inline: true });
  if (!useCan("approver")) return null;

  function write(draft: string): void {
    drafts.set(place, draft);
    setText(draft);
  }

  function send(): void {
    if (post.isPending || !text.trim()) return;
    const input = {
      channel: channel.name,
      conversation,
      content: text,
      to: mentioned(text, channel.members),
    };
    // What was typed while it was on its way is kept.
    post.mutate(input, { onSuccess: () => write(drafts.get(place)?.replace(text, "") ?? "") });
  }

  return (
    <div className="composer">
      <Problem error={post.error} />
      <TextArea
        bare
        rows={1}
        label={t.compose}
        placeholder={t.composePlaceholder}
        value={text}
        onChange={({ target }) => write(target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          send();
        }}
      />
      <Button
        variant="primary"
        icon={ArrowUp}
        label={t.send}
        busy={post.isPending || !text.trim()}
        onClick={send}
      />
    </div>
  );
}
