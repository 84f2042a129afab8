import { createRoute } from "@tanstack/react-router";
import { rootRoute } from "../app/root-route.ts";

const getParentRoute = (): typeof rootRoute => rootRoute;

export const auditRoutes = [createRoute({ getParentRoute, path: "/audit" })] as const;
