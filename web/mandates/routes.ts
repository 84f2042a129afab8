import { createRoute, lazyRouteComponent } from "@tanstack/react-router";
import { rootRoute, textParams } from "../app/root-route.ts";

const getParentRoute = (): typeof rootRoute => rootRoute;

export const mandateRoutes = [
  createRoute({
    getParentRoute,
    path: "/mandates",
    validateSearch: textParams("status"),
    component: lazyRouteComponent(() => import("./mandates-page.tsx"), "MandatesPage"),
  }),
  createRoute({
    getParentRoute,
    path: "/mandates/$uid",
    validateSearch: textParams("tab"),
    component: lazyRouteComponent(() => import("./mandate-page.tsx"), "MandatePage"),
  }),
] as const;
