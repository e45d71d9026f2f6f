import { startFront } from '../support/front.js';
import { Host } from '../support/host.js';
import { clusters } from '../support/kubectl.js';

/** A host for one test alone, with a front for each cluster, so that tests which harm either can run side by side. */
export async function withHost(names, work) {
  const host = await new Host().start();
  try {
    for (const name of names) host.fronts[name] = await startFront(clusters[name]);
    await Promise.all(
      names.map(async (name) => {
        const spec = { kubeconfig: { inline: JSON.stringify(host.fronts[name].config()) } };
        const document = {
          apiVersion: 'logicloud/v1',
          kind: 'Cluster',
          metadata: { name, labels: { env: 'dev' } },
          spec,
        };
        expect(await host.api('PUT', `/v1/clusters/${name}`, document)).toMatchObject({ status: 201 });
      }),
    );
    return await work(host);
  } finally {
    for (const front of Object.values(host.fronts)) front.close();
    await host.stop();
  }
}
