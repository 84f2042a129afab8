import { networkInterfaces } from "node:os";

/** Stops the run before any client starts, unless the clients can reach nothing but this run's own servers. */
export function setup(): void {
  const names = Object.keys(networkInterfaces()).join(", ");
  if (names !== "lo") {
    throw new Error(
      `These tests run only where loopback is the one interface; found: ${names || "none"}. Use \`npm run test:clients\`.`,
    );
  }
  console.log(`Network interfaces: ${names}`);
}
