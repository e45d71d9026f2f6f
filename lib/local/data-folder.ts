import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { messageOf, Refusal, systemCode } from '../model/errors.ts';

/** Readable by its owner alone, and never seen half written. */
export function writePrivate(path: string, content: string): void {
  writeFileSync(`${path}.new`, content, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
}

/** A file's content, made on first use. */
export function kept(path: string, make: () => string): string {
  if (!existsSync(path)) writePrivate(path, make());
  return readFileSync(path, 'utf8');
}

export function randomSecret(): string {
  return randomBytes(32).toString('hex');
}

/** Takes a data folder for this process. LevelDB's lock is the operating system's, so even `kill -9` releases it. */
export async function lockFolder(folder: string): Promise<{ close(): Promise<void> }> {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const lock = new ClassicLevel(join(folder, 'lock'));
    await lock.open();
    return lock;
  } catch (error) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    if (systemCode(cause) === 'LEVEL_LOCKED') {
      throw new Refusal(
        'conflict',
        `another "logicloud serve" is using ${folder}. Stop it, or choose another --data-dir`,
      );
    }
    throw new Refusal('invalid', `${folder} cannot be used as a data folder: ${messageOf(cause)}`);
  }
}
