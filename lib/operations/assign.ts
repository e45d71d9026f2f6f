import type { Assignment, Tenancy } from '../kube/assignment.ts';
import { digest } from '../model/json.ts';
import { mayAdopt } from '../model/privilege.ts';
import type { ProjectSpec } from '../model/project.ts';
import type { Head, Placement } from '../model/records.ts';
import type { Labelled } from '../model/selection.ts';
import type { Inputs } from '../render/inputs.ts';
import { render } from '../render/render.ts';
import type { Store } from '../store/store.ts';

/** Changes whenever a placement might render differently, and can be computed without decrypting anything. */
export function inputsHash({ applied }: Head, project: ProjectSpec, { labels }: Labelled): string {
  return digest(applied ? [applied.revision.number, applied.identities, project, labels] : 'no access');
}

export async function tenancyOf(
  store: Store,
  clusterUid: string,
  { namespace, adopted = false, stamped }: Pick<Placement, 'namespace' | 'adopted' | 'stamped'>,
): Promise<Tenancy> {
  return { clusterUid, installation: await store.installation(), namespace, adopted, stamped };
}

export function assign(
  tenancy: Tenancy,
  inputs: Inputs,
  how: Pick<Assignment, 'generation' | 'inputs' | 'salt' | 'reclaim' | 'reportOnly' | 'sparing'>,
): Assignment {
  return {
    ...tenancy,
    ...how,
    render: (adopted) => render(inputs, adopted),
    privileged: inputs.project.privileged === true,
    adopt: inputs.document.spec.adopt === true && mayAdopt(inputs.project, tenancy.namespace),
  };
}
