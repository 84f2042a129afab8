/** The id that a task gives: empty when the task has no letter or digit of a-z and 0-9. */
export function mandateIdOf(task: string): string {
  return task
    .toLowerCase()
    .replace(/[^a-z0-9_]+/g, "-")
    .replace(/^-|-$/g, "");
}
