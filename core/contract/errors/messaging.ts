import type { ErrorSpecs } from "./spec.ts";

export const messagingErrors = {
  agent_not_found: {
    status: 404,
    message: "No agent has that name.",
    nextActions: ["List the agents with agent_list_agents, or `switchboard agents list`."],
  },
  channel_not_found: {
    status: 404,
    message: "No channel has that name.",
    nextActions: ["List the channels with agent_list_channels."],
  },
  conversation_not_found: {
    status: 404,
    message: "No such conversation.",
    nextActions: ["List a channel's conversations with agent_conversation_list."],
  },
  message_not_found: { status: 404, message: "No such message." },
  state_version_not_found: { status: 404, message: "The state doc has no such version." },
  not_a_member: {
    status: 403,
    message: "Only a channel's members may do that.",
    nextActions: ["Join the channel with agent_join."],
  },
  dm_fixed: { status: 409, message: "A DM keeps its two members and its default conversation." },
  conversation_closed: {
    status: 409,
    message: "That conversation is closed.",
    nextActions: ["Open another with agent_conversation_start."],
  },
  state_conflict: {
    status: 409,
    message: "The state doc has changed since you read it.",
    nextActions: ["Read it again with agent_state_read, merge your change, and write with its version."],
  },
  loop_guard_tripped: {
    status: 429,
    message: "You have sent so many messages that you are held until a person resumes you.",
    nextActions: ["Stop, and tell the person you work for."],
  },
} as const satisfies ErrorSpecs;
