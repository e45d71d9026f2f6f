// Runs one deployed bundle as Lambda would: in a process of its own, with nothing but its environment.
import { pathToFileURL } from 'node:url';

const [file, seconds] = process.argv.slice(2);
const { handler } = await import(pathToFileURL(file));

process.on('disconnect', () => process.exit());
process.on('message', async ({ id, event }) => {
  const deadline = Date.now() + seconds * 1000;
  try {
    process.send({
      id,
      result:
        (await handler(event, { awsRequestId: id, getRemainingTimeInMillis: () => deadline - Date.now() })) ?? null,
    });
  } catch (error) {
    process.send({ id, error: { errorType: error.name, errorMessage: error.message } });
  }
});
process.send({ version: process.version });
