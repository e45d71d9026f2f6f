import { closest, distance } from 'fastest-levenshtein';

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** Users' text for a message: bounded, and with control characters escaped. */
export function quote(text: string): string {
  return JSON.stringify(shorten(text, 100));
}

/** A key for the path of a fault. The longest that Kubernetes takes stays whole. */
export function shortKey(key: string): string {
  return shorten(key, 320);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? '' : 's'}`;
}

export function listOf(items: readonly string[], most = 10, separator = ', '): string {
  const rest = items.length - most;
  return items.slice(0, most).join(separator) + (rest > 0 ? ` and ${rest} more` : '');
}

export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = word.slice(0, 100).toLowerCase();
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  return candidates.length > 0 ? candidates[lowered.indexOf(closest(typed, lowered))] : undefined;
}

/** A sentence to append when one of the candidates is a likely correction, else nothing. */
export function didYouMean(word: string, candidates: readonly string[]): string {
  const best = nearest(word, candidates);
  if (best === undefined) return '';
  const apart = distance(word.slice(0, 100).toLowerCase(), best.toLowerCase());
  return apart <= Math.max(2, best.length / 3) ? ` Did you mean ${quote(best)}?` : '';
}
