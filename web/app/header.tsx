import type { ReactNode } from "react";
import { Navigation } from "./navigation.tsx";

export function Header(): ReactNode {
  return (
    <header className="top">
      <span className="brand">
        <img src="/icon.svg" alt="" width={22} height={22} />
        <span>Switchboard</span>
      </span>
      <Navigation />
    </header>
  );
}
