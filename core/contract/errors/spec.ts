export interface ErrorSpec {
  status: number;
  /** Used when the place that raises the error has nothing more exact to say. */
  message: string;
  nextActions?: readonly string[];
}

export type ErrorSpecs = Record<string, ErrorSpec>;
