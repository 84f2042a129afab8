import { createRoute } from "@tanstack/react-router";
import { rootRoute } from "../app/root-route.ts";

const getParentRoute = (): typeof rootRoute => rootRoute;

export const settingsRoutes = [createRoute({ getParentRoute, path: "/settings" })] as const;
