import { createRoute } from "@tanstack/react-router";
import { rootRoute } from "../app/root-route.ts";

const getParentRoute = (): typeof rootRoute => rootRoute;

export const runRoutes = [
  createRoute({ getParentRoute, path: "/runs" }),
  createRoute({ getParentRoute, path: "/runs/$run" }),
  createRoute({ getParentRoute, path: "/harnesses" }),
] as const;
