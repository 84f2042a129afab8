/** Marks the socket of a wait for work: on a run, or on the feed for every run. */
export const workTag = "work";
