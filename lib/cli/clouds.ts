import pMap from 'p-map';
import { Refusal } from '../model/errors.ts';
import type { CloudId } from '../model/names.ts';
import type { CloudStatus } from '../model/status.ts';
import type { CloudSummary, ProjectView } from '../model/views.ts';
import { type Client, cloudPath } from './client.ts';
import { AT_ONCE } from './review.ts';

export interface Reach {
  all?: boolean;
  cluster?: string;
}

export function checkReach(id: CloudId | undefined, { all }: Reach): void {
  if (!id === !all) throw new Refusal('invalid', 'name one logical cloud, or give --all');
}

export async function projectNames(client: Client): Promise<string[]> {
  return (await client.list<ProjectView>('/v1/projects')).map(({ metadata }) => metadata.name);
}

export async function cloudsIn(client: Client, projects: readonly string[]): Promise<CloudSummary[]> {
  const inProject = (project: string) => client.list<CloudSummary>(`/v1/projects/${project}/logical-clouds`);
  return (await pMap(projects, inProject, AT_ONCE)).flat();
}

/** Every page of a logical cloud's status, as one. */
export async function statusOf(client: Client, id: CloudId, quota = 'applied'): Promise<CloudStatus> {
  const pages = await client.pages<CloudStatus>('GET', cloudPath(id, '/status'), undefined, { quota });
  const pauses = new Map(pages.flatMap((page) => page.pauses).map((each) => [JSON.stringify(each), each]));
  return {
    ...pages[0],
    pauses: [...pauses.values()],
    clusters: pages.flatMap(({ clusters }) => clusters),
    next: undefined,
  };
}
