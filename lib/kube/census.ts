import { ORDINARY_KINDS } from '../model/manager-role.ts';
import { isNamespace, KINDS, type KubeObject, keyOf, OWNER_LABEL, ownerOf, type Ref, refTo } from '../model/object.ts';
import type { InventoryEntry } from '../model/records.ts';
import type { Blocker } from '../model/status.ts';
import type { Kube } from './client.ts';
import { Rejected, Unreachable } from './errors.ts';
import { isUnchanged } from './fingerprint.ts';
import { ailmentOf } from './health.ts';
import type { Collection } from './paths.ts';
import { blockerOn, together } from './site.ts';

/** Always listed, so that what has no record is found too. */
const ALWAYS = [...ORDINARY_KINDS, KINDS.ClusterRole, KINDS.ClusterRoleBinding];

export interface Sighting {
  ref: Ref;
  live: KubeObject;
}

/** Everything on a cluster that carries an owner label, from one list per kind however many logical clouds it holds. */
export class Census {
  private readonly byAddress = new Map<string, KubeObject>();
  private readonly byOwner = new Map<string, Map<string, Sighting>>();
  private readonly listed = new Set<string>();

  /** A kind that cannot be listed is left out, and whatever has one then counts as changed. It fails only with the namespaces. */
  static async take(kube: Kube, inUse: readonly Collection[], owner?: string): Promise<Census> {
    const census = new Census();
    const kinds = new Map(
      [...ALWAYS, ...inUse].map(({ apiVersion, kind, plural }) => [
        `${apiVersion} ${plural}`,
        { apiVersion, kind, plural },
      ]),
    );
    await together(
      [...kinds].map(async ([name, kind]) => {
        try {
          for (const live of await kube.apart().list(kind, owner ? `${OWNER_LABEL}=${owner}` : OWNER_LABEL))
            census.add(kind, live);
          census.listed.add(name);
        } catch (error) {
          if (!(error instanceof Rejected || (error instanceof Unreachable && !isNamespace(kind)))) throw error;
        }
      }),
    );
    return census;
  }

  get owners(): string[] {
    return [...this.byOwner.keys()];
  }

  of(owner: string): Sighting[] {
    return [...(this.byOwner.get(owner)?.values() ?? [])];
  }

  find(ref: Ref): KubeObject | undefined {
    return this.byAddress.get(`${ref.apiVersion} ${keyOf(ref)}`);
  }

  isUnchanged(entry: InventoryEntry): boolean {
    return this.listed.has(`${entry.apiVersion} ${entry.plural}`) && isUnchanged(entry, this.find(entry));
  }

  ailments(inventory: readonly InventoryEntry[]): Blocker[] {
    return inventory.flatMap((entry) => {
      const live = this.find(entry);
      const ailment = live && ailmentOf(live);
      return ailment ? [blockerOn(entry, ailment.reason)] : [];
    });
  }

  private add(kind: Collection, live: KubeObject): void {
    const ref = refTo(kind, live.metadata.name, live.metadata.namespace);
    const owner = ownerOf(live)?.id ?? '';
    this.byAddress.set(`${ref.apiVersion} ${keyOf(ref)}`, live);
    this.byOwner.set(owner, (this.byOwner.get(owner) ?? new Map<string, Sighting>()).set(keyOf(ref), { ref, live }));
  }
}
