import type { TemplateSpec } from '../../model/cluster-template.ts';
import type { Fields } from '../../model/json.ts';
import { dig, isFields, listAt, same, textAt } from '../../model/json.ts';
import { unlessNotFound } from '../provider.ts';
import type { MagnumApi } from './openstack.ts';

// A ClusterTemplate as a cluster template at Magnum.

/** All that can change while a cluster uses the template. */
const ALWAYS_CHANGEABLE = ['/name', '/public', '/hidden'];

interface Patch {
  op: 'add' | 'replace' | 'remove';
  path: string;
  value?: string;
}

export function kubeTagOf({ version }: TemplateSpec): string {
  return `v${version.replace(/^v/, '')}`;
}

function fieldsOf(spec: TemplateSpec): Fields {
  return {
    ...spec.magnum?.template,
    coe: 'kubernetes',
    flavor_id: spec.nodeFlavor,
    master_flavor_id: spec.controlPlaneFlavor,
    labels: { ...spec.labels, kube_tag: kubeTagOf(spec) },
  };
}

const isEmpty = (value: unknown) => value === undefined || value === null || value === '';

/** Only what differs, among the fields that the document has or had. Magnum takes every value as text. */
function patchesFor(live: unknown, wanted: Fields, before: Fields): Patch[] {
  return Object.keys({ ...before, ...wanted }).flatMap((key): Patch[] => {
    const [path, from, to] = [`/${key}`, dig(live, key), wanted[key]];
    if (isEmpty(to)) return isEmpty(from) || isEmpty(before[key]) ? [] : [{ op: 'remove', path }];
    if (
      isFields(to)
        ? same(from, to)
        : String(from).toLowerCase() === String(to).toLowerCase() && (typeof from !== 'string' || from === String(to))
    )
      return [];
    const value = isFields(to) ? JSON.stringify(to) : typeof to === 'boolean' ? (to ? 'True' : 'False') : String(to);
    return [{ op: isEmpty(from) ? 'add' : 'replace', path, value }];
  });
}

async function listAll(api: MagnumApi, kind: 'clusters' | 'clustertemplates'): Promise<unknown[]> {
  const all: unknown[] = [];
  for (let page: unknown; all.length === 0 || textAt(page, 'next'); ) {
    page = await api('GET', all.length === 0 ? kind : `${kind}?marker=${textAt(all.at(-1), 'uuid')}`);
    if (listAt(page, kind).length === 0) break;
    all.push(...listAt(page, kind));
  }
  return all;
}

export class MagnumTemplate {
  /** `name` has the installation's id in it, which nobody else's template has. */
  constructor(
    private readonly api: MagnumApi,
    private readonly name: string,
  ) {}

  /** What keeping it in step would take, in words, and the way to do that. `carryOut` returns its id. */
  async compare(
    spec: TemplateSpec,
    before: TemplateSpec | undefined,
  ): Promise<{ actions: string[]; carryOut(): Promise<string> }> {
    const { api, name } = this;
    const wanted = fieldsOf(spec);
    const create = async () => textAt(await api('POST', 'clustertemplates', { ...wanted, name }), 'uuid') ?? '';
    const id = textAt(
      (await listAll(api, 'clustertemplates')).find((each) => textAt(each, 'name') === name),
      'uuid',
    );
    if (!id) return { actions: [`create Magnum template ${name}`], carryOut: create };

    const path = `clustertemplates/${id}`;
    const patches = patchesFor(await api('GET', path), wanted, before ? fieldsOf(before) : {});
    if (patches.length === 0) return { actions: [], carryOut: async () => id };
    const inUse = (await listAll(api, 'clusters')).some((each) => textAt(each, 'cluster_template_id') === id);
    if (!inUse || patches.every((patch) => ALWAYS_CHANGEABLE.includes(patch.path))) {
      return {
        actions: patches.map(({ op, path: field }) => `${op} ${field} of Magnum template ${name}`),
        carryOut: () => api('PATCH', path, patches).then(() => id),
      };
    }
    const retire = [{ op: 'replace', path: '/name', value: `${name}.${id.slice(0, 8)}` }];
    return {
      actions: [`replace Magnum template ${name}, which is in use and cannot be patched`],
      carryOut: () => api('PATCH', path, retire).then(create),
    };
  }

  /** Deletes those that were replaced and that no cluster uses any more, and with `all` the present one too. */
  async prune(all: boolean): Promise<void> {
    const isOurs = (name = '') => name.startsWith(`${this.name}.`) || (all && name === this.name);
    const ids = (await listAll(this.api, 'clustertemplates'))
      .filter((each) => isOurs(textAt(each, 'name')))
      .map((each) => textAt(each, 'uuid'));
    const used =
      ids.length > 0 && !all
        ? (await listAll(this.api, 'clusters')).map((each) => textAt(each, 'cluster_template_id'))
        : [];
    for (const id of ids.filter((each) => !used.includes(each)))
      await unlessNotFound(this.api('DELETE', `clustertemplates/${id}`));
  }
}
