import { type Path, Refusal } from './errors.ts';
import { dig, type Fields, isFields } from './json.ts';
import type { Labelled } from './selection.ts';
import { didYouMean, quote } from './text.ts';

export interface Scope {
  cluster: Labelled;
  namespace: string;
  values: Fields;
}

/** The text behind every name of a scope. A label's key may hold dots, so names are looked up whole. */
export function namesIn({ cluster, namespace, values }: Scope): Map<string, string> {
  const names = new Map([
    ['cluster.name', cluster.name],
    ['namespace', namespace],
  ]);
  const add = (name: string, value: unknown) => {
    if (isFields(value)) for (const key of Object.keys(value)) add(`${name}.${key}`, dig(value, key));
    else if (value !== null && !Array.isArray(value)) names.set(name, String(value));
  };
  add('cluster.labels', cluster.labels);
  add('values', values);
  return names;
}

export interface Expansion {
  names: ReadonlyMap<string, string>;
  /** Characters that substitutions may still add. */
  room: number;
  /** Keeps the text of a name out of messages. */
  secret?: boolean;
}

function expandText(text: string, expansion: Expansion, path: Path): string {
  return text.replace(/\$?\$\{\{(?:([^{}]{0,400})\}\})?/g, (whole, inner: string | undefined) => {
    if (whole.startsWith('$$')) return whole.slice(1);
    const refuse = (message: string) => Refusal.of('invalid', [{ path, message }]);
    if (inner === undefined) throw refuse('has ${{ with no }} after it; write $${{ for the characters themselves');
    const name = inner.trim();
    const value = expansion.names.get(name);
    if (value === undefined) {
      const hint = didYouMean(name, [...expansion.names.keys()]);
      const known =
        ' The names are cluster.name, cluster.labels.KEY, namespace and values.KEY, each for one piece of text';
      throw refuse(`${expansion.secret && !hint ? 'a name' : quote(name)} in \${{ }} is unknown.${hint || known}`);
    }
    expansion.room -= value.length;
    if (expansion.room < 0) throw refuse('the manifests grow past the limit of 4 MiB once ${{ }} is replaced');
    return value;
  });
}

/** Replaces `${{ name }}` inside strings and keys. What is put in is never read again, so it cannot add structure. */
export function expand(value: unknown, expansion: Expansion, path: Path = []): unknown {
  if (typeof value === 'string') return value.includes('${{') ? expandText(value, expansion, path) : value;
  if (Array.isArray(value)) return value.map((item, index) => expand(item, expansion, [...path, index]));
  if (!isFields(value)) return value;
  const expanded = new Map<string, unknown>();
  for (const [key, inner] of Object.entries(value)) {
    const at = [...path, key];
    const name = key.includes('${{') ? expandText(key, expansion, at) : key;
    if (expanded.has(name)) throw Refusal.of('invalid', [{ path: at, message: `gives the key ${quote(name)} twice` }]);
    expanded.set(name, expand(inner, expansion, at));
  }
  return Object.fromEntries(expanded);
}
