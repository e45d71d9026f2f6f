import { Refusal } from '../../model/errors.ts';
import type { GkeCluster, MagnumCluster } from '../../model/providers.ts';
import { readCredential } from './files.ts';

export interface ProviderOptions {
  gke?: string;
  key?: string;
  workloadIdentity?: string;
  serviceAccount?: string;
  magnum?: string;
}

export function gkeIn({ gke, key, workloadIdentity, serviceAccount }: ProviderOptions): GkeCluster | undefined {
  if (gke === undefined) {
    if ((key ?? workloadIdentity ?? serviceAccount) !== undefined)
      throw new Refusal('invalid', '--key, --workload-identity and --service-account go with --gke');
    return undefined;
  }
  const [, project, location, name] =
    /(?:^|projects\/)([^/]+)\/(?:(?:locations|zones)\/)?([^/]+)\/(?:clusters\/)?([^/]+)$/.exec(gke) ?? [];
  if (!project || !location || !name)
    throw new Refusal('invalid', '--gke takes PROJECT/LOCATION/NAME, or a link to the cluster');
  if ((key === undefined) === (workloadIdentity === undefined) || (key !== undefined && serviceAccount !== undefined)) {
    throw new Refusal(
      'invalid',
      '--gke needs either --key FILE, or --workload-identity PROVIDER with an optional --service-account',
    );
  }
  const provider = workloadIdentity?.replace('//iam.googleapis.com/', '');
  return {
    project,
    location,
    name,
    ...(provider ? { workloadIdentity: { provider, serviceAccount } } : { key: { inline: readCredential(key ?? '') } }),
  };
}

/** The account comes from the variables that an application credential's openrc file sets. */
export function magnumIn({ magnum }: ProviderOptions): MagnumCluster | undefined {
  if (magnum === undefined) return undefined;
  const {
    OS_AUTH_URL: authUrl,
    OS_APPLICATION_CREDENTIAL_ID: credentialId,
    OS_APPLICATION_CREDENTIAL_SECRET: inline,
    OS_REGION_NAME,
    OS_CACERT,
  } = process.env;
  if (!authUrl || !credentialId || !inline)
    throw new Refusal(
      'invalid',
      '--magnum needs OS_AUTH_URL, OS_APPLICATION_CREDENTIAL_ID and OS_APPLICATION_CREDENTIAL_SECRET',
    );
  return {
    name: magnum,
    account: {
      authUrl,
      credentialId,
      secret: { inline },
      region: OS_REGION_NAME || undefined,
      certificateAuthority: OS_CACERT ? readCredential(OS_CACERT) : undefined,
    },
  };
}
