import { createRoute } from "@tanstack/react-router";
import { rootRoute } from "../app/root-route.ts";

const getParentRoute = (): typeof rootRoute => rootRoute;

export const mandateRoutes = [
  createRoute({ getParentRoute, path: "/mandates" }),
  createRoute({ getParentRoute, path: "/mandates/$uid" }),
] as const;
