import { dump, type LoadOptions, loadAll, YAMLException } from 'js-yaml';
import type { Path } from './errors.ts';
import { LIMITS } from './limits.ts';
import { KUBECTL_SCHEMA } from './yaml-schema.ts';

/** Text that is not YAML. It never quotes the text, which may hold credentials. */
export class SyntaxFault extends Error {
  override readonly name = 'SyntaxFault';

  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

export interface YamlDocument {
  value: unknown;
  /** The line of the deepest part of the path that the document has. */
  lineOf(path: Path): number;
}

interface Node {
  start: number;
  end: number;
  value: unknown;
  children: Node[];
}

// js-yaml counts a level or two of its own, and the exact limit is checked on the parsed value.
const OPTIONS = { schema: KUBECTL_SCHEMA, maxDepth: LIMITS.depth + 10, maxTotalMergeKeys: 1_000_000 } as LoadOptions;

const isAboutTag = (reason: string) => /^(unknown tag|tag suffix)/.test(reason);

/** `lines` end with the one that the parser stopped at; the cause is often on the one before. */
function plainReason(reason: string, lines: readonly string[]): string {
  if (lines.at(-1)?.startsWith('```')) return 'this is a Markdown fence, not YAML; remove it';
  if (lines.some((line) => /(^\s*|[:-])\u00a0/.test(line)))
    return 'there is a no-break space on this line or the one before; replace it with a plain space';
  if (reason.startsWith('end of the stream'))
    return 'this does not continue what is above it; check the indentation, and that each key ends with ": "';
  if (reason.startsWith('nesting exceeded')) return `nested deeper than the limit of ${LIMITS.depth} levels`;
  if (reason === 'duplicated mapping key') return 'duplicate key: it is already given in this map';
  if (reason.startsWith('unidentified alias'))
    return 'a value that starts with * names an anchor, and there is no such anchor; quote it';
  if (isAboutTag(reason)) return 'a value that starts with ! is a YAML tag, and this one is unknown; quote it';
  return reason;
}

/** Splits JSON objects that follow one another, as jq prints them, which YAML reads only with separators. */
function jsonPieces(text: string): { text: string; firstLine: number }[] {
  const pieces = [];
  let [depth, start, line, firstLine] = [0, 0, 0, 0];
  for (const { 0: token, index } of /^\s*\{\s*"/.test(text)
    ? text.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[{}\n]/g)
    : []) {
    if (token === '\n') line++;
    else if (token === '{') depth++;
    else if (token === '}' && --depth === 0 && /^\s*\{/.test(text.slice(index + 1, index + 200))) {
      pieces.push({ text: text.slice(start, index + 1), firstLine });
      [start, firstLine] = [index + 1, line];
    }
  }
  return [...pieces, { text: text.slice(start), firstLine }];
}

/** Parses again, keeping positions. That costs memory, so it is done only when there is an error to place. */
function nodesOf(text: string): Node[] {
  const stack: Node[] = [{ start: 0, end: 0, value: undefined, children: [] }];
  loadAll(text, null, {
    ...OPTIONS,
    listener(event, { position, result }) {
      if (event === 'open') return void stack.push({ start: position, end: position, value: undefined, children: [] });
      const node = stack.pop();
      if (!node) return;
      // The parser first tries each node as the key of a map, which wraps it in a twin.
      const [only] = node.children;
      const twin = node.children.length === 1 && only?.value === result ? only : undefined;
      stack.at(-1)?.children.push(twin ?? { ...node, end: position, value: result });
    },
  });
  return stack[0]?.children ?? [];
}

function lineAt(text: string, root: Node | undefined, path: Path): number {
  let node = root;
  let start = root?.start ?? 0;
  for (const step of path) {
    const children = node?.children ?? [];
    if (typeof step === 'number') {
      node = children[step];
      start = node?.start ?? start;
    } else {
      const at = children.findIndex(
        (child) => String(child.value) === step && /^[ \t]*:/.test(text.slice(child.end, child.end + 80)),
      );
      node = at < 0 ? undefined : children[at + 1];
      start = children[at]?.start ?? start;
    }
  }
  const blank = /(?:\s|#[^\n]*)*/y;
  blank.lastIndex = start;
  blank.exec(text);
  return text.slice(0, blank.lastIndex).split('\n').length;
}

/** The documents of a YAML or JSON text, read as kubectl reads them. Empty ones are left out. */
export function parseYaml(source: string): YamlDocument[] {
  // A file made by joining others has a byte-order mark wherever one of them began.
  const clean = source.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');
  return jsonPieces(clean).flatMap(({ text, firstLine }) => {
    let nodes: Node[] | undefined;
    try {
      return loadAll(text, null, OPTIONS)
        .map((value, index) => ({
          value,
          lineOf(path: Path) {
            nodes ??= nodesOf(text);
            return firstLine + lineAt(text, nodes[index], path);
          },
        }))
        .filter(({ value }) => value !== null && value !== undefined);
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const read = text.slice(0, error.mark?.position);
      // A tag is judged only after its value, which the parser looks for on the lines below.
      const line = isAboutTag(error.reason)
        ? read.slice(0, read.lastIndexOf('!')).split('\n').length
        : (error.mark?.line ?? 0) + 1;
      throw new SyntaxFault(plainReason(error.reason, text.split('\n', line).slice(-2)), firstLine + line);
    }
  });
}

/** Quotes whatever kubectl would read as something other than text. */
export function toYaml(value: unknown): string {
  return dump(JSON.parse(JSON.stringify(value)), { schema: KUBECTL_SCHEMA, lineWidth: -1, noRefs: true });
}
