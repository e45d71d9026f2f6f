import { Sha256 } from '@aws-crypto/sha256-js';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { SignatureV4 } from '@smithy/signature-v4';
import { messageOf, Refusal } from '../model/errors.ts';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
const provider = defaultProvider();

/** The headers of a request to API Gateway, signed with the usual AWS credentials. */
export async function signed(
  method: string,
  url: URL,
  headers: Record<string, string>,
  body: Buffer | undefined,
): Promise<Record<string, string>> {
  const region =
    /\.execute-api\.([a-z0-9-]+)\./.exec(url.hostname)?.[1] ?? process.env.AWS_REGION ?? process.env.AWS_DEFAULT_REGION;
  if (!region) throw new Refusal('invalid', `${url.host} does not name its AWS region; set AWS_REGION`);
  const credentials = await provider().catch((error: unknown) => {
    throw new Refusal('unauthorized', `${url.host} needs AWS credentials, and none were found: ${messageOf(error)}`);
  });
  const signer = new SignatureV4({ service: 'execute-api', region, credentials, sha256: Sha256, applyChecksum: false });
  const { protocol, hostname, host, pathname: path, searchParams } = url;
  const request = {
    method,
    protocol,
    hostname,
    path,
    query: Object.fromEntries([...searchParams.keys()].map((key) => [key, searchParams.getAll(key)])),
    headers: { ...headers, host },
    body,
  };
  return (await signer.sign(request)).headers;
}
