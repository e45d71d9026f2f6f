import { join } from 'node:path';
import { obtainPrograms } from '../../lib/local/sandbox/programs.ts';
import { startSandbox } from '../../lib/local/sandbox/sandbox.ts';
import { kubectlWith } from './kubectl.js';
import { folderWith } from './process.js';

const REQUIRED_INFO =
  'machineID systemUUID bootID kernelVersion osImage containerRuntimeVersion kubeProxyVersion operatingSystem architecture'.split(
    ' ',
  );

/** No kubelet runs here, so a node is an object with a status. */
export function node(name, { ready = true, labels, cpu = '4' } = {}) {
  const amounts = { cpu, memory: '16Gi', pods: '110' };
  const status = {
    capacity: amounts,
    allocatable: amounts,
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    nodeInfo: { ...Object.fromEntries(REQUIRED_INFO.map((key) => [key, ''])), kubeletVersion: 'v1.34.1' },
  };
  return { apiVersion: 'v1', kind: 'Node', metadata: { name, labels }, status };
}

/** A control plane for one file alone, as nodes would change what every other test sees. */
export function useOwnCluster() {
  const folder = folderWith();
  let sandbox;
  beforeAll(async () => {
    sandbox = await startSandbox(folder, ['own'], await obtainPrograms(console.error));
  });
  afterAll(() => sandbox.stop());
  return kubectlWith(join(folder, 'own.kubeconfig'));
}
