import * as z from 'zod';
import { member, role } from './access.ts';
import { type Problem, under } from './errors.ts';
import {
  budget,
  limitKey,
  limitProblems,
  podSecurity,
  quantity,
  quotaKey,
  quotaProblems,
  trafficSource,
} from './guardrails.ts';
import { own } from './json.ts';
import { LIMITS } from './limits.ts';
import { manifests } from './manifest.ts';
import { isReservedNamespace, labelKeyFault, labelValueFault } from './names.ts';
import { rolloutSpec } from './rollout.ts';
import { apiVersion, checkedText, description, emptiable, fields, name, report, selector } from './schema.ts';
import { durationWithin, timestamp } from './time.ts';

const namespaceKey = checkedText((key) =>
  key.startsWith('logicloud/') || key === 'kubernetes.io/metadata.name' ? 'this key is reserved' : labelKeyFault(key),
);
// With ${{ }} in it, a value is checked on each cluster once that is replaced.
const labelValue = checkedText((text) => (text.includes('${{') ? undefined : labelValueFault(text)));
const values = z.record(z.string(), z.unknown());
const bounds = emptiable(z.record(limitKey, quantity));
const overriddenBounds = z.record(limitKey, quantity.nullable()).nullish();

const selection = fields({
  names: emptiable(z.array(name).max(LIMITS.clusters)),
  selector: selector.optional(),
}).refine((given) => given.names !== undefined || given.selector !== undefined, 'needs names, a selector or both');
export type Selection = z.output<typeof selection>;

const override = fields({
  selector,
  labels: z.record(namespaceKey, labelValue.nullable()).nullish(),
  annotations: z.record(namespaceKey, z.string().nullable()).nullish(),
  quota: z.record(quotaKey, quantity.nullable()).nullish(),
  limits: fields({
    default: overriddenBounds,
    defaultRequest: overriddenBounds,
    min: overriddenBounds,
    max: overriddenBounds,
  }).nullish(),
  network: fields({ isolated: z.boolean().nullish(), allowFrom: z.array(trafficSource).nullish() }).nullish(),
  podSecurity: podSecurity.nullish(),
  values: values.nullish(),
});

const spec = fields({
  clusters: selection.describe('The union of the named clusters and those that match the selector'),
  namespace: name.optional().describe('Default: the name. It cannot change while a cluster holds it'),
  labels: emptiable(z.record(namespaceKey, labelValue)).describe('On the namespace'),
  annotations: emptiable(z.record(namespaceKey, z.string())).describe('On the namespace'),
  adopt: z.boolean().optional().describe('Take over an existing namespace that no other logical cloud holds'),
  protected: z.boolean().optional().describe('Refuse everything that would delete its namespace'),
  members: emptiable(z.array(member).max(LIMITS.members)),
  roles: emptiable(z.array(role).max(LIMITS.roles)),
  quota: emptiable(z.record(quotaKey, quantity)).describe('A ResourceQuota on each cluster'),
  budget: emptiable(budget).describe('One total over all its clusters, shared out as demand moves'),
  limits: emptiable(fields({ default: bounds, defaultRequest: bounds, min: bounds, max: bounds })).describe(
    'A LimitRange for containers',
  ),
  network: emptiable(fields({ isolated: z.boolean().optional(), allowFrom: emptiable(z.array(trafficSource)) })),
  podSecurity: podSecurity.optional().describe('Default: baseline. unset leaves it to the cluster'),
  values: emptiable(values).describe('For ${{ values.… }} in manifests, labels and annotations'),
  manifests: emptiable(manifests),
  overrides: emptiable(z.array(override).max(LIMITS.clusters)).describe(
    'Applied in order on matching clusters: maps merge, lists replace, null removes',
  ),
  drift: z.enum(['repair', 'report']).optional().describe('What the sweep does about hand edits. Default: repair'),
  rollout: emptiable(rolloutSpec).describe('Takes each new revision through the clusters in steps'),
  expiresAfter: durationWithin('1s', '3650d').optional().describe('Deletes it this long after its last apply'),
  expiresAt: timestamp.optional().describe('Deletes it at this time'),
});
export type Spec = z.output<typeof spec>;

const shape = fields({
  apiVersion,
  kind: z.literal('LogicalCloud'),
  metadata: fields({ project: name.optional(), name, description: description }),
  spec,
});
export type LogicalCloud = z.output<typeof shape>;

export const logicalCloud = shape
  .superRefine((document, context) => report(context, contradictions(document)), {
    when: ({ issues }) => issues.length === 0,
  })
  .meta({ id: 'LogicalCloud' });

export function namespaceOf({ metadata, spec }: LogicalCloud): string {
  return spec.namespace ?? metadata.name;
}

function repeats(field: 'members' | 'roles', entries: readonly { name: string }[] = []): Problem[] {
  return entries.flatMap((entry, index) =>
    entries.findIndex((other) => other.name === entry.name) < index
      ? [{ path: ['spec', field, index, 'name'], message: `"${entry.name}" is listed twice` }]
      : [],
  );
}

function budgetProblems({ budget: totals = {}, quota, overrides = [] }: Spec): Problem[] {
  const quotas = [
    { at: ['spec', 'quota'], quota },
    ...overrides.map((each, index) => ({ at: ['spec', 'overrides', index, 'quota'], quota: each.quota })),
  ];
  return quotas.flatMap(({ at, quota: given }) =>
    Object.keys(totals)
      .filter((key) => own(given ?? {}, key) !== undefined)
      .map((key) => ({
        path: [...at, key],
        message: 'is in spec.budget too; a key is in quota or in budget, not both',
      })),
  );
}

function expiryProblems({ expiresAfter, expiresAt, protected: isProtected }: Spec): Problem[] {
  const path = ['spec', expiresAt === undefined ? 'expiresAfter' : 'expiresAt'];
  if (expiresAfter !== undefined && expiresAt !== undefined)
    return [{ path, message: 'give expiresAfter or expiresAt, not both' }];
  return isProtected && (expiresAfter ?? expiresAt) !== undefined
    ? [{ path, message: 'a protected logical cloud cannot expire; remove one of the two' }]
    : [];
}

function contradictions(document: LogicalCloud): Problem[] {
  const { members, roles, quota = {}, limits = {}, network, overrides = [] } = document.spec;
  const problems = [
    ...repeats('members', members),
    ...repeats('roles', roles),
    ...under(['spec', 'quota'], quotaProblems(quota)),
    ...under(['spec', 'limits'], limitProblems(limits)),
    ...budgetProblems(document.spec),
    ...expiryProblems(document.spec),
    ...overrides.flatMap((each, index) =>
      under(['spec', 'overrides', index, 'quota'], quotaProblems(each.quota ?? {})),
    ),
  ];
  const namespace = namespaceOf(document);
  if (isReservedNamespace(namespace)) {
    problems.push({
      path: document.spec.namespace ? ['spec', 'namespace'] : ['metadata', 'name'],
      message: `namespace "${namespace}" is reserved: default, kube-* and logicloud-system cannot be claimed. Set spec.namespace to another`,
    });
  }
  const isolatedSomewhere = overrides.some(
    ({ network: changed }) => changed && changed.isolated !== undefined && changed.isolated !== false,
  );
  if (network?.isolated === false && network.allowFrom?.length && !isolatedSomewhere) {
    problems.push({
      path: ['spec', 'network', 'allowFrom'],
      message: 'has no effect with isolated: false; remove one of the two',
    });
  }
  return problems;
}
