import { rmSync } from 'node:fs';

export default async function stopClusters() {
  await globalThis.sandbox.stop();
  rmSync(process.env.TEST_FOLDER, { recursive: true, force: true, maxRetries: 3 });
}
