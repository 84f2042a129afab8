import { createRoute } from "@tanstack/react-router";
import { rootRoute } from "../app/root-route.ts";

const getParentRoute = (): typeof rootRoute => rootRoute;

export const conversationRoutes = [
  createRoute({ getParentRoute, path: "/conversations" }),
  createRoute({ getParentRoute, path: "/conversations/$channel" }),
  createRoute({ getParentRoute, path: "/conversations/$channel/$conversation" }),
] as const;
