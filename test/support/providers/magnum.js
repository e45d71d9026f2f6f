import '@abraham/reflection';
import { createPrivateKey, randomUUID, webcrypto } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as x509 from '@peculiar/x509';
import { Simulator } from './simulator.js';

export const SECRET = 'application-credential-secret';
const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

const refusal = (status, detail) => [status, { errors: [{ status, title: detail, detail }] }];
const pick = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));

/** A stand-in for Keystone and Magnum. It signs certificates with the authority of a real control plane. */
export class Magnum extends Simulator {
  templates = new Map();
  patches = [];

  constructor(nodes, kubectl) {
    super(nodes);
    this.kubectl = kubectl;
    this.pem = (name) => readFileSync(join(kubectl.kubeconfig.replace('.kubeconfig', ''), name), 'utf8');
  }

  get account() {
    return { authUrl: `${this.url}/v3`, credentialId: 'abc', secret: { inline: SECRET } };
  }

  async sign(csr) {
    const request = new x509.Pkcs10CertificateRequest(csr);
    const key = createPrivateKey(this.pem('ca.key')).export({ type: 'pkcs8', format: 'der' });
    const certificate = await x509.X509CertificateGenerator.create({
      subject: request.subject,
      issuer: new x509.X509Certificate(this.pem('ca.crt')).subject,
      notBefore: new Date(Date.now() - 60_000),
      notAfter: new Date(Date.now() + 1e11),
      publicKey: request.publicKey,
      signingKey: await webcrypto.subtle.importKey('pkcs8', key, ALGORITHM, false, ['sign']),
      signingAlgorithm: ALGORITHM,
    });
    return certificate.toString('pem');
  }

  /** As Magnum does, it shows the state from before for a moment after it has accepted a request. */
  begin(kind, action, cluster, effect) {
    const ending = this.endings[kind];
    const pending = [
      ...(cluster.status ? ['as before'] : []),
      `${action}_IN_PROGRESS`,
      ...(ending?.startsWith('ROLLBACK') ? ['ROLLBACK_IN_PROGRESS'] : []),
    ];
    const look = this.operation(kind, ending === 'never' ? pending.slice(-1) : pending, `${action}_COMPLETE`, effect);
    cluster.look = async () => {
      const status = await look();
      if (status === 'as before') return;
      Object.assign(cluster, {
        status,
        updated_at: randomUUID(),
        status_reason: status === ending ? `${kind} went wrong` : null,
      });
      if (!status.endsWith('IN_PROGRESS')) cluster.look = undefined;
    };
    return [202, { uuid: cluster.uuid }];
  }

  add(given) {
    const labels = { ...(given.merge_labels && this.templates.get(given.cluster_template_id).labels), ...given.labels };
    const cluster = {
      ...given,
      labels,
      uuid: randomUUID(),
      api_address: this.kubectl.config().clusters[0].cluster.server,
    };
    this.clusters.set(cluster.uuid, cluster);
    return cluster;
  }

  onTemplate({ method, body }, id) {
    if (!id && method === 'GET') return [200, { clustertemplates: [...this.templates.values()] }];
    const template = id
      ? this.templates.get(id)
      : { public: false, dns_nameserver: '8.8.8.8', master_flavor_id: null, ...body, uuid: randomUUID() };
    if (!template) return refusal(404, 'ClusterTemplate could not be found.');
    if (method === 'GET') return [200, template];
    if (!id) return [201, this.templates.set(template.uuid, template).get(template.uuid)];
    const inUse = [...this.clusters.values()].some((cluster) => cluster.cluster_template_id === id);
    if (inUse && (method === 'DELETE' || body.some(({ path }) => !/^\/(name|public|hidden)$/.test(path))))
      return refusal(400, 'ClusterTemplate is referenced by one or multiple clusters.');
    if (method === 'DELETE') return [this.templates.delete(id) && 204];
    this.patches.push(body);
    for (const { op, path, value } of body) {
      if (path === '/labels' && !value.startsWith('{')) return refusal(400, 'labels must be a map');
      template[path.slice(1)] =
        op === 'remove'
          ? null
          : path === '/labels'
            ? JSON.parse(value)
            : ({ True: true, False: false }[value] ?? value);
    }
    return [200, template];
  }

  async onCluster({ method, body }, id, part, action) {
    const all = [...this.clusters.values()];
    if (!id && method === 'GET')
      return [200, { clusters: all.map((each) => pick(each, 'uuid', 'name', 'status', 'cluster_template_id')) }];
    if (!id) return this.begin('create', 'CREATE', this.add(body), () => this.nodes(body.node_count));
    const [cluster, twin] = all.filter(({ uuid, name }) => id === uuid || id === name);
    if (twin) return refusal(409, 'Multiple clusters exist with same name. Please use the cluster uuid instead.');
    if (method === 'GET') await cluster?.look?.();
    if (!this.clusters.has(cluster?.uuid)) return refusal(404, `Cluster ${id} could not be found.`);
    if (part === 'nodegroups')
      return [
        200,
        {
          nodegroups: [
            { role: 'master', is_default: true, node_count: 3 },
            { role: 'worker', is_default: true, node_count: cluster.node_count },
          ],
        },
      ];
    if (method === 'GET') return [200, { ...cluster, node_count: cluster.node_count + (cluster.otherWorkers ?? 0) }];
    if (method === 'DELETE')
      return this.begin('delete', 'DELETE', cluster, () => this.clusters.delete(cluster.uuid)) && [204];
    if (action === 'upgrade') {
      if (!cluster.status.endsWith('_COMPLETE'))
        return refusal(400, `Upgrading a cluster when status is ${cluster.status} is not supported`);
      return this.begin('upgrade', 'UPDATE', Object.assign(cluster, { cluster_template_id: body.cluster_template }));
    }
    return this.begin('resize', 'UPDATE', cluster, () => Object.assign(cluster, body) && this.nodes(body.node_count));
  }

  async answer(request) {
    const { path, headers, body } = request;
    if (path === '/v3/auth/tokens') {
      if (body.auth.scope || body.auth.identity.application_credential.secret !== SECRET)
        return [401, { error: { code: 401, message: 'The request you have made requires authentication.' } }];
      const catalog = [
        {
          type: 'container-infra',
          endpoints: [
            { interface: 'internal', region_id: 'one', url: 'http://127.0.0.1:9' },
            { interface: 'public', region_id: 'one', url: `${this.url}/v1` },
          ],
        },
      ];
      return [
        201,
        { token: { expires_at: new Date(Date.now() + 3_600_000).toISOString(), catalog } },
        { 'x-subject-token': this.issueToken() },
      ];
    }
    if (!this.tokens.has(headers['x-auth-token']))
      return refusal(401, 'The request you have made requires authentication.');
    if (!/^container-infra 1\.\d\d$/.test(headers['openstack-api-version']))
      return refusal(406, 'This version has no such action.');
    const [, , kind, id, part, action] = path.split('/');
    if (kind === 'certificates')
      return id
        ? [200, { cluster_uuid: id, pem: this.pem('ca.crt') }]
        : [201, { ...body, pem: await this.sign(body.csr) }];
    return kind === 'clusters' ? this.onCluster(request, id, part, action) : this.onTemplate(request, id);
  }
}
