import { type Problem, Refusal } from '../model/errors.ts';
import { LIMITS } from '../model/limits.ts';
import type { Spec } from '../model/logical-cloud.ts';
import { labelValueFault } from '../model/names.ts';
import type { Labelled } from '../model/selection.ts';
import { expand, namesIn } from '../model/template.ts';

/** The namespace's labels and annotations, with `${{ }}` replaced. One that cannot be is left out, and is a problem. */
export function renderMarks(spec: Spec, cluster: Labelled, namespace: string) {
  const expansion = { names: namesIn({ cluster, namespace, values: spec.values ?? {} }), room: LIMITS.documentBytes };
  const problems: Problem[] = [];
  const expanded = (field: 'labels' | 'annotations') =>
    Object.fromEntries(
      Object.entries(spec[field] ?? {}).flatMap(([key, text]) => {
        const path = ['spec', field, key];
        try {
          const value = String(expand(text, expansion, path));
          const message = field === 'labels' && labelValueFault(value);
          if (message) throw Refusal.of('invalid', [{ path, message }]);
          return [[key, value] as const];
        } catch (error) {
          if (!(error instanceof Refusal)) throw error;
          problems.push(...error.problems);
          return [];
        }
      }),
    );
  return { labels: expanded('labels'), annotations: expanded('annotations'), problems };
}
