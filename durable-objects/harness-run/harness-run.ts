import { SocketObject } from "../kernel/socket-object.ts";

export class HarnessRun extends SocketObject {}
