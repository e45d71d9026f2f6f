import * as z from 'zod';
import { type EksCluster, eksCluster } from './iam.ts';
import { LIMITS } from './limits.ts';
import { apiVersion, checkedText, description, emptiable, fields, labelKey, labelValue, name } from './schema.ts';

export const proxyUrl = checkedText((text) =>
  URL.canParse(text) && ['http:', 'https:', 'socks5:'].includes(new URL(text).protocol)
    ? undefined
    : 'must be a URL that starts with http://, https:// or socks5://',
);

export const clusterLabels = z
  .record(labelKey, labelValue)
  .refine((labels) => Object.keys(labels).length <= 100, 'is over the limit of 100 labels');

const kubeconfig = fields({
  file: z
    .string()
    .min(1)
    .optional()
    .describe('A path beside the document. The command line reads it; the server refuses it'),
  inline: z
    .string()
    .max(LIMITS.kubeconfigBytes)
    .optional()
    .describe('The text of a kubeconfig. ******** keeps the stored one'),
  context: z.string().optional().describe('Default: its current context'),
}).refine(
  (given) => (given.file === undefined) !== (given.inline === undefined),
  'needs exactly one of file and inline',
);

export const cluster = fields({
  apiVersion,
  kind: z.literal('Cluster'),
  metadata: fields({ name, description: description, labels: emptiable(clusterLabels) }),
  spec: fields(
    {
      kubeconfig: kubeconfig.optional(),
      eks: eksCluster.optional(),
      proxyUrl: proxyUrl.optional().describe('The way from Logicloud to the cluster'),
    },
    ['gke', 'magnum', 'template'],
  ).refine((given) => !given.kubeconfig !== !given.eks, 'needs exactly one of kubeconfig and eks'),
}).meta({ id: 'Cluster' });
export type Cluster = z.output<typeof cluster>;

/** Where a cluster answers and how to trust it. Members get this part in their kubeconfigs. */
export interface Endpoint {
  server: string;
  certificateAuthority?: string;
  tlsServerName?: string;
  insecure?: boolean;
  proxyUrl?: string;
}

/** An endpoint with Logicloud's own credentials. Certificates and keys are PEM text. */
export interface Connection extends Endpoint {
  authorization?: string;
  /** In place of stored credentials: tokens are minted for this cluster. */
  eks?: EksCluster;
  clientCertificate?: string;
  clientKey?: string;
  /** The Cluster's own `proxyUrl`: it wins over the kubeconfig's, and members never see it. */
  route?: string;
}
