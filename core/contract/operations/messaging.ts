import { agentOperations } from "./messaging-agents.ts";
import { channelOperations } from "./messaging-channels.ts";
import { conversationTools } from "./messaging-conversation-tools.ts";
import { messageTools } from "./messaging-message-tools.ts";

export const messagingOperations = {
  ...messageTools,
  ...conversationTools,
  ...agentOperations,
  ...channelOperations,
};
