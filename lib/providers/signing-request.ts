import { KeyObject, webcrypto } from 'node:crypto';

const ALGORITHM = {
  name: 'RSASSA-PKCS1-v1_5',
  modulusLength: 2048,
  publicExponent: new Uint8Array([1, 0, 1]),
  hash: 'SHA-256',
};

/** A new private key, and a request for a client certificate for it. Both are PEM text. */
export async function signingRequest(user: string, group?: string): Promise<{ key: string; request: string }> {
  await import('@abraham/reflection');
  const { Pkcs10CertificateRequestGenerator } = await import('@peculiar/x509');
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const name: Record<string, string[]>[] = [{ CN: [user] }, ...(group ? [{ O: [group] }] : [])];
  const request = await Pkcs10CertificateRequestGenerator.create({ name, keys, signingAlgorithm: ALGORITHM });
  return {
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    request: `${request.toString('pem')}\n`,
  };
}
