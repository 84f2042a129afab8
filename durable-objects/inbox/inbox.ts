import { SocketObject } from "../kernel/socket-object.ts";

export class Inbox extends SocketObject {}
