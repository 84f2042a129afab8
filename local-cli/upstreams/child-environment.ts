const finding = "PATH|HOME|USER|LOGNAME|TMPDIR|TZ";
const locale = "LANG|LANGUAGE|LC_[A-Z]+";
const terminal = "TERM|TERM_PROGRAM|COLORTERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR";
const windows = "PATHEXT|SYSTEMROOT|SYSTEMDRIVE|USERPROFILE|APPDATA|LOCALAPPDATA|TEMP";

const inherited = new RegExp(`^(?:${finding}|${locale}|${terminal}|${windows})$`, "i");

/** An allow list, so that no credential of ours or of the user's reaches a child by accident. */
export function childEnvironment(own: Record<string, string>): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => inherited.test(name));
  return { ...Object.fromEntries(kept), ...own };
}
