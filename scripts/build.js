// Bundles the command line, the CDK app and one self-contained file per Lambda into dist/.
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  format: 'esm',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
  // Bundled CommonJS dependencies still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as makeRequire } from 'node:module'; const require = makeRequire(import.meta.url);",
  },
};

await Promise.all([
  build({
    ...shared,
    entryPoints: readdirSync('functions').map((file) => ({
      in: `functions/${file}`,
      out: `${basename(file, '.ts')}/index`,
    })),
    outdir: 'dist/functions',
    outExtension: { '.js': '.mjs' },
    minifySyntax: true,
    minifyWhitespace: true,
  }),
  build({
    ...shared,
    entryPoints: { main: 'lib/cli/main.ts', 'function-thread': 'lib/local/function-thread.ts' },
    outdir: 'dist/cli',
    splitting: true,
    external: ['dynalite', 'classic-level', 'aws-local-stepfunctions'],
  }),
  build({ ...shared, entryPoints: ['lib/infra/app.ts'], outdir: 'dist/infra', packages: 'external' }),
]);
chmodSync('dist/cli/main.js', 0o755);
