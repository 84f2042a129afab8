import { createRoute } from "@tanstack/react-router";
import { rootRoute } from "../app/root-route.ts";

const getParentRoute = (): typeof rootRoute => rootRoute;

export const decisionRoutes = [
  createRoute({ getParentRoute, path: "/" }),
  createRoute({ getParentRoute, path: "/decisions/$id" }),
] as const;
