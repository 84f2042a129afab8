import { offerPreparedState } from "./prepared-state.ts";

offerPreparedState();
