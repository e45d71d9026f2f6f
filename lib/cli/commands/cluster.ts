import type { Cluster } from '../../model/cluster.ts';
import { Refusal } from '../../model/errors.ts';
import { checkedName, labelKeyFault, labelValueFault } from '../../model/names.ts';
import type { ClusterView, RemovedCluster } from '../../model/views.ts';
import { ApiError, Client } from '../client.ts';
import { EXIT, type Exit } from '../exit.ts';
import { bytesOf } from '../input/documents.ts';
import { InputError, shownAs } from '../input/files.ts';
import { readKubeconfig } from '../input/kubeconfig-file.ts';
import { oneLine, print, printJson } from '../output/terminal.ts';
import { type EksOptions, eksIn } from './setup.ts';
import { leftBehind } from './terminate.ts';

export interface AddOptions extends EksOptions {
  kubeconfig?: string;
  context?: string;
  label?: string[];
  proxyUrl?: string;
  output?: 'json';
}

function labelsIn(flags: readonly string[]): Record<string, string> {
  const labels = new Map<string, string>();
  for (const pair of flags.flatMap((flag) => flag.split(','))) {
    const [key = '', ...rest] = pair.trim().split('=');
    const value = rest.join('=');
    const fault =
      rest.length === 0
        ? 'write it as key=value'
        : (labelKeyFault(key) ?? labelValueFault(value) ?? (labels.has(key) ? 'this key is given twice' : undefined));
    if (fault) throw new Refusal('invalid', `--label ${pair}: ${fault}`);
    labels.set(key, value);
  }
  return Object.fromEntries(labels);
}

export function putCluster(
  client: Client,
  name: string,
  labels: object | undefined,
  spec: Cluster['spec'],
): Promise<ClusterView> {
  const document = {
    apiVersion: 'logicloud/v1',
    kind: 'Cluster',
    metadata: { name, labels },
    spec,
  };
  return client.send<ClusterView>('PUT', `/v1/clusters/${name}`, document);
}

export async function add(name: string, options: AddOptions): Promise<Exit> {
  const { kubeconfig: file, context, label = [], proxyUrl, output } = options;
  checkedName(name);
  const labels = labelsIn(label);
  const eks = eksIn(options);
  if (!eks === (file === undefined))
    throw new Refusal('invalid', 'give either --kubeconfig FILE, or --eks NAME --region REGION');
  if (eks && context !== undefined) throw new Refusal('invalid', '--context goes with --kubeconfig');
  const kubeconfig = file === undefined ? undefined : { inline: readKubeconfig(file, context, await bytesOf(file)) };
  const view = await putCluster(new Client(), name, labels, { kubeconfig, eks, proxyUrl }).catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.problems.length === 0) throw error;
    throw new InputError(
      error.problems
        .map(
          ({ path, message }) => `${path.includes('proxyUrl') ? '--proxy-url' : shownAs(file ?? '--eks')}: ${message}`,
        )
        .join('\n'),
    );
  });
  const { outcome, kubernetesVersion, server } = view.status;
  if (output) printJson(view);
  else
    print(
      oneLine(
        `Cluster ${name} ${outcome === 'created' ? 'added' : outcome}: Kubernetes ${kubernetesVersion} at ${server}${view.spec.eks ? `, as EKS cluster ${view.spec.eks.name} with the server's AWS credentials` : ''}`,
      ),
    );
  return EXIT.done;
}

export async function remove(name: string, { abandon, output }: { abandon?: boolean; output?: 'json' }): Promise<Exit> {
  const removed = await new Client().send<RemovedCluster>('DELETE', `/v1/clusters/${checkedName(name)}`, undefined, {
    abandon: abandon ? 'true' : undefined,
  });
  if (output) printJson(removed);
  else
    print(
      [
        ...removed.abandoned.map(({ logicalCloud, objects }) => leftBehind(`${logicalCloud} on ${name}`, objects)),
        `Cluster ${name} removed; nothing on it was changed`,
      ].join('\n'),
    );
  return EXIT.done;
}
