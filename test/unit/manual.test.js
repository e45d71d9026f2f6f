import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Ajv from 'ajv';
import { DOCUMENT_KINDS, parseDocument } from '../../lib/model/document.ts';
import { STATUS_OF_CODE } from '../../lib/model/errors.ts';
import { parseYaml } from '../../lib/model/yaml.ts';
import { packaged } from '../../lib/packaged.ts';

const pages = [packaged('README.md'), ...readdirSync(packaged('docs')).map((name) => packaged('docs', name))];
const read = (path) => readFileSync(path, 'utf8');

test('every document in the manual is accepted', () => {
  const examples = pages.flatMap((page) => [...read(page).matchAll(/```yaml\n(apiVersion: logicloud[\s\S]*?)```/g)]);
  const kinds = examples.flatMap(([, text]) => parseYaml(text).map(({ value }) => parseDocument(value).kind));
  expect(new Set(kinds)).toEqual(new Set(DOCUMENT_KINDS));
});

test('the JSON Schema for editors accepts them and the examples, and refuses a misspelt field', () => {
  const isValid = new Ajv({ strict: false }).compile(JSON.parse(read(packaged('dist', 'schema.json'))));
  const texts = [
    ...pages.flatMap((page) =>
      [...read(page).matchAll(/```yaml\n(apiVersion: logicloud[\s\S]*?)```/g)].map(([, text]) => text),
    ),
    read(packaged('examples', 'shop', 'checkout.yaml')),
  ];
  for (const text of texts) expect(isValid(parseYaml(text)[0].value) || isValid.errors).toBe(true);
  expect(isValid(parseYaml(texts[0].replace('quota', 'qouta'))[0].value)).toBe(false);
});

test('every link leads to a page, and to a heading that it has', () => {
  const anchorsOf = (text) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\(([^)#]*)(?:#([^)]*))?\)/g)].map(([, file, anchor]) => ({
      target: file ? join(dirname(page), file) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(10);
  expect(
    links.filter(({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(read(target)).includes(anchor))),
  ).toEqual([]);
});

test('every error code is documented', () => {
  expect(
    Object.keys(STATUS_OF_CODE).filter((code) => !read(packaged('docs', 'api.md')).includes(`\`${code}\``)),
  ).toEqual([]);
});
