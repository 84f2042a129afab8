import { SwitchboardError } from "../contract/errors/index.ts";
import { type StoredMandate, statusOf } from "./status.ts";

export interface LookupPlace {
  repo?: string;
  checkout?: string;
}

const shownUids = 20;

/** Those in the checkout; failing that, those in the repo; failing that, all of them. */
export function nearest<Named extends Pick<StoredMandate, "repo" | "checkout">>(
  named: Named[],
  place: LookupPlace,
): Named[] {
  const inRepo = named.filter((mandate) => mandate.repo === place.repo);
  const inCheckout = inRepo.filter((mandate) => mandate.checkout === place.checkout);
  return [inCheckout, inRepo].find((tier) => tier.length > 0) ?? named;
}

/** Which of the mandates that have had one id is meant: the active one, else the newest of one checkout. */
export function pickMandate(
  named: StoredMandate[],
  place: LookupPlace,
  now: number,
): StoredMandate | undefined {
  const near = nearest(named, place);
  const active = near.filter((mandate) => statusOf(mandate, now) === "active");
  const candidates = (active.length > 0 ? active : near).toSorted((a, b) =>
    b.createdAt.localeCompare(a.createdAt),
  );
  const [newest] = candidates;
  if (candidates.every(({ repo, checkout }) => repo === newest?.repo && checkout === newest.checkout))
    return newest;
  const shown = candidates.slice(0, shownUids);
  const list = shown.map(({ mandateUid, worktreePath }) => `${mandateUid} (${worktreePath})`).join(", ");
  throw new SwitchboardError(
    "mandate_ambiguous",
    `Several mandates are named ${newest?.id}. Use a uid: ${list}.`,
    {
      details: { uids: shown.map((mandate) => mandate.mandateUid) },
    },
  );
}
