import { SocketObject } from "../kernel/socket-object.ts";

export class Channel extends SocketObject {}
