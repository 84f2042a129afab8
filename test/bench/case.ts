/** Does the work once and checks the reply, throwing if it is wrong. */
export type Work = () => Promise<void>;

/** Each file in `cases/` exports one of these as `benchCase`, and is named after it. */
export interface BenchCase {
  summary: string;
  /** Starts what the case needs. Every other contender is compared with `floor`. */
  setUp(onEnd: (close: () => unknown) => void): Promise<{ floor: Work } & Record<string, Work>>;
  /** Timed repetitions of each contender in one round. 100 unless given. */
  perRound?: number;
  /** Also measures the rate with this many at once. */
  connections?: number;
  /**
   * By contender: the most its p50 may be, and the least its rate may be, as multiples of the floor's.
   * `of` names another contender to hold its p50 against.
   */
  targets?: Record<string, { p50?: number; rate?: number; of?: string }>;
}
