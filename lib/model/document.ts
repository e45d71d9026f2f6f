import * as z from 'zod';
import { type Cluster, cluster } from './cluster.ts';
import type { ClusterTemplate } from './cluster-template.ts';
import { clusterTemplate } from './cluster-template.ts';
import { Refusal } from './errors.ts';
import { isFields, refuseUnfit, without } from './json.ts';
import { LIMITS } from './limits.ts';
import { type LogicalCloud, logicalCloud } from './logical-cloud.ts';
import { type Project, project } from './project.ts';
import { parse } from './schema.ts';

export type Document = LogicalCloud | Project | Cluster | ClusterTemplate;

const SCHEMAS = { LogicalCloud: logicalCloud, Project: project, Cluster: cluster, ClusterTemplate: clusterTemplate };
export const DOCUMENT_KINDS = ['LogicalCloud', 'Project', 'Cluster', 'ClusterTemplate'] as const;
const kinded = z.object({ kind: z.enum(DOCUMENT_KINDS) });

export function checkSize(document: unknown): void {
  const bytes = Buffer.byteLength(JSON.stringify(document));
  if (bytes > LIMITS.documentBytes) {
    throw Refusal.of('too-large', [
      { path: [], message: `the document has ${bytes} bytes with its manifests; the limit is 4 MiB` },
    ]);
  }
}

export function parseDocument(input: unknown): Document {
  refuseUnfit(input);
  // What the API returns carries a status, and can be sent back as it is.
  const given = isFields(input) && isFields(input.status) ? without(input, (key) => key === 'status') : input;
  const document = parse(SCHEMAS[parse(kinded, given).kind], given);
  checkSize(document);
  return document;
}
