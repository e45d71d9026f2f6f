import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { SECOND } from '../../model/duration.ts';
import { cloudName } from '../../model/names.ts';
import type { CloudPlan } from '../../model/plan.ts';
import type { Operation } from '../../model/status.ts';
import { count, listOf } from '../../model/text.ts';
import type { CloudView, ClusterView, ProjectView } from '../../model/views.ts';
import { Client, cloudPath } from '../client.ts';
import { EXIT, type Exit, worst } from '../exit.ts';
import { exitOf, explain, type Followed, follow } from '../follow.ts';
import { type Loaded, loadDocuments } from '../input/documents.ts';
import { Progress } from '../output/progress.ts';
import { ask, canAsk, print, printJson, tell, warn } from '../output/terminal.ts';
import { AT_ONCE, idOf, located, review } from '../review.ts';

export interface ApplyOptions {
  filename: string[];
  yes?: boolean;
  allowRemoval?: string[];
  reclaim?: boolean;
  wait: boolean;
  timeout: number;
  output?: 'json';
}

/** A slow logical cloud gives up its turn after this long, so that it holds up none of the others. */
const TURN = 3 * SECOND;

/** The clusters that a logical cloud may leave, and those that it has to stay on. */
async function consentFor(
  plan: CloudPlan,
  { yes, allowRemoval = [] }: ApplyOptions,
): Promise<{ allowed: string[]; refused: string[] }> {
  const leaving = plan.clusters.filter(({ needsConsent }) => needsConsent);
  const open = yes ? [] : leaving.filter(({ name }) => !allowRemoval.includes(name));
  let refused = open.map(({ name }) => name);
  if (open.length > 0 && canAsk()) {
    const doomed = open.filter(({ deletesNamespace }) => deletesNamespace).map(({ name }) => name);
    tell(`${cloudName(plan)} no longer chooses ${refused.join(', ')}.`);
    if (doomed.length > 0)
      tell(`Leaving DELETES namespace "${plan.namespace}" and everything in it on ${doomed.join(', ')}.`, 'red');
    if (await ask(`Leave ${count(open.length, 'cluster')}?`)) refused = [];
  }
  const kept = plan.clusters.filter(({ action }) => action === 'unselect').map(({ name }) => name);
  return {
    allowed: leaving.map(({ name }) => name).filter((name) => !refused.includes(name)),
    refused: [...refused, ...kept],
  };
}

export async function apply(options: ApplyOptions): Promise<Exit> {
  const documents = await loadDocuments(options.filename);
  const client = new Client();
  const { projects, clusters, clouds } = await review(client, documents, { live: false });
  const leaves = new Set(
    clouds.flatMap(({ plan }) => plan.clusters.filter(({ action }) => action === 'leave').map(({ name }) => name)),
  );
  for (const name of options.allowRemoval ?? [])
    if (!leaves.has(name)) warn(`--allow-removal ${name}: nothing here leaves that cluster`);
  const consented = await pMap(clouds, async (cloud) => ({ ...cloud, ...(await consentFor(cloud.plan, options)) }), {
    concurrency: 1,
  });

  const say = options.output ? tell : print;
  async function store<View extends ProjectView | ClusterView | CloudView>(
    loaded: Loaded,
    path: string,
  ): Promise<View> {
    const view = await located(loaded, client.send<View>('PUT', path, loaded.document));
    tell(
      `${loaded.title} ${view.status.outcome}${'revision' in view.status ? ` (revision ${view.status.revision})` : ''}`,
    );
    return view;
  }
  await pMap(projects, (each) => store(each, `/v1/projects/${each.document.metadata.name}`), AT_ONCE);
  await pMap(clusters, (each) => store(each, `/v1/clusters/${each.document.metadata.name}`), AT_ONCE);
  const stored = await pMap(
    consented,
    async (cloud) => ({ ...cloud, view: await store<CloudView>(cloud, cloudPath(idOf(cloud.document))) }),
    AT_ONCE,
  );

  const watch = { progress: new Progress(), deadline: Date.now() + options.timeout };
  const start = async (cloud: (typeof stored)[number]) => {
    const id = idOf(cloud.document);
    const body = { revision: cloud.view.status.revision, allowRemoval: cloud.allowed, reclaim: options.reclaim };
    const operation = await located(cloud, client.send<Operation>('POST', cloudPath(id, '/apply'), body));
    const followed: Promise<Followed> = options.wait
      ? follow(client, id, operation, watch)
      : Promise.resolve({ id, operation, status: undefined });
    await Promise.race([followed, sleep(TURN, undefined, { ref: false })]);
    return { followed };
  };
  const results = await pMap(stored, start, AT_ONCE)
    .then((started) => Promise.all(started.map(({ followed }) => followed)))
    .finally(() => watch.progress.end());

  if (options.output) printJson(results.map(({ status, operation }) => status ?? operation));
  if (!options.wait) {
    for (const { id, operation } of results) say(`${cloudName(id)}: apply started (operation ${operation.id})`);
    const staying = consented.filter(({ refused }) => refused.length > 0);
    for (const { plan, refused } of staying)
      tell(
        `${cloudName(plan)} stays on ${listOf(refused)} as Unselected: it is protected, or leaving needs --yes or --allow-removal.`,
        'red',
      );
    return staying.length > 0 ? EXIT.failed : EXIT.done;
  }
  for (const result of results) {
    explain(result);
    const { id, status } = result;
    if (!status) continue;
    if (status.phase === 'Ready' && status.clusters.length === 0)
      warn(`${cloudName(id)} chooses no cluster. It joins one as soon as one matches`);
    say(
      `${cloudName(id)} is ${status.phase}: revision ${status.revision}, Ready on ${status.clusters.filter(({ phase }) => phase === 'Ready').length} of ${count(status.clusters.length, 'cluster')}`,
    );
  }
  return worst(results.map(({ operation }) => exitOf(operation)));
}
