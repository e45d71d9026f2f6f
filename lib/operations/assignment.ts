import type { Assignment } from '../kube/assignment.ts';
import { roleKey } from '../model/iam.ts';
import type { Rendered } from '../model/object.ts';
import { isReleasing } from '../model/records.ts';
import { assign, inputsHash, tenancyOf } from './assign.ts';
import type { Visit } from './visit.ts';

const NOTHING: Rendered = {
  labels: {},
  annotations: {},
  generated: [],
  manifests: [],
  guardrails: 0,
  borrowedRoles: [],
  iamRoles: [],
  problems: [],
};

export async function assignmentFor({
  services: { store },
  lease,
  head,
  cluster,
  project,
  pause,
  requested,
}: Visit): Promise<Assignment> {
  const { placement } = lease;
  const { applied, generation } = head;
  const tenancy = await tenancyOf(store, cluster.uid, placement);
  const how = { generation, inputs: inputsHash(head, project, cluster), salt: '', reclaim: false, reportOnly: false };
  if (!applied || (head.leaving.includes(cluster.name) && !isReleasing(head, cluster.name)))
    return { ...tenancy, ...how, render: () => NOTHING, privileged: false, adopt: false };

  const { document, salt } = await store.revisions.open(head, applied.revision);
  const usernameOf = (arn: string) =>
    lease.placement.principals?.find((each) => roleKey(each.arn) === roleKey(arn))?.username;
  // Until a cluster has had the newest apply, the sweep is finishing that apply, with all that it was asked to do.
  const finishing = requested || placement.tried !== generation;
  return assign(
    tenancy,
    {
      owner: placement,
      document,
      project,
      cluster,
      identities: applied.identities,
      usernameOf: cluster.eks && usernameOf,
    },
    {
      ...how,
      salt,
      reclaim: head.intent?.reclaim === true && finishing,
      reportOnly: document.spec.drift === 'report' && !finishing,
      sparing: pause !== undefined || head.leaving.includes(cluster.name),
    },
  );
}
