import { dig, textAt } from '../model/json.ts';
import { SYSTEM_NAMESPACE } from '../model/names.ts';
import { groupOf, KINDS } from '../model/object.ts';
import { RBAC_GROUP } from '../model/privilege.ts';
import type { Kube } from './client.ts';

interface Right {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

const MANAGED = [
  KINDS.Namespace,
  KINDS.ServiceAccount,
  KINDS.ResourceQuota,
  KINDS.LimitRange,
  KINDS.NetworkPolicy,
  KINDS.Role,
  KINDS.RoleBinding,
];

/** What ordinary projects need. Manifests and privileged projects also need rights on whatever they name. */
export const REQUIRED_RIGHTS: readonly Right[] = [
  ...MANAGED.flatMap((kind) =>
    ['get', 'list', 'create', 'patch', 'delete'].map((verb) => ({ verb, group: groupOf(kind), resource: kind.plural })),
  ),
  { verb: 'create', group: '', resource: 'serviceaccounts', subresource: 'token', namespace: SYSTEM_NAMESPACE },
  { verb: 'bind', group: RBAC_GROUP, resource: 'roles' },
  { verb: 'escalate', group: RBAC_GROUP, resource: 'roles' },
  ...['admin', 'edit', 'view'].map((name) => ({ verb: 'bind', group: RBAC_GROUP, resource: 'clusterroles', name })),
];

async function isAllowed(kube: Kube, resourceAttributes: Right): Promise<boolean> {
  const body = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } };
  const reply = await kube.request({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body,
  });
  return dig(reply, 'status', 'allowed') === true;
}

/** The rights that the credentials lack, one phrase per resource, as in "bind, escalate on roles". */
export async function missingRights(kube: Kube): Promise<string[]> {
  if (await isAllowed(kube, { verb: '*', group: '*', resource: '*' })) return [];
  const allowed = await Promise.all(REQUIRED_RIGHTS.map((right) => isAllowed(kube, right)));
  const verbs = new Map<string, string[]>();
  for (const { verb, resource, subresource, name } of REQUIRED_RIGHTS.filter((_, index) => !allowed[index])) {
    const target = [resource, subresource ?? name].filter(Boolean).join('/');
    verbs.set(target, [...(verbs.get(target) ?? []), verb]);
  }
  return [...verbs].map(([target, lacking]) => `${lacking.join(', ')} on ${target}`);
}

export async function versionOf(kube: Kube): Promise<string> {
  return textAt(await kube.request({ method: 'GET', path: '/version' }), 'gitVersion') ?? '';
}
