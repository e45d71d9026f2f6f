import { Refusal } from '../model/errors.ts';

export interface Write {
  actor: string;
  /** The value of If-Match. */
  ifMatch?: string;
}

export function etagOf(version: number): string {
  return `"${version}"`;
}

/** `version` is undefined where there is no record. */
export function checkPrecondition({ ifMatch }: Write, version: number | undefined): void {
  if (ifMatch === undefined) return;
  const tags = ifMatch.split(',').map((tag) => tag.trim());
  if (version !== undefined && tags.some((tag) => tag === '*' || tag === etagOf(version) || tag === String(version)))
    return;
  const now = version === undefined ? 'it does not exist' : `it is now ${etagOf(version)}`;
  throw new Refusal('precondition-failed', `If-Match does not hold: ${now}. Read it again, and redo the change`);
}
