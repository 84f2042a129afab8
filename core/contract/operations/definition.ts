import { flowNodeOperations } from "./flow-nodes.ts";
import { harnessPartOperations } from "./harness-parts.ts";
import { harnessVersionOperations } from "./harness-versions.ts";
import { harnessOperations } from "./harnesses.ts";

export const definitionOperations = {
  ...harnessOperations,
  ...harnessVersionOperations,
  ...harnessPartOperations,
  ...flowNodeOperations,
};
