import { Command, InvalidArgumentError, Option } from 'commander';
import { version } from '../../package.json';
import { DAY, MINUTE, parseDuration, SECOND } from '../model/duration.ts';
import { messageOf } from '../model/errors.ts';
import { checkedName, parseCloudName } from '../model/names.ts';
import { EXIT, type Exit } from './exit.ts';

// Each command's code is loaded only when it runs, which keeps --help and `token` quick.

const CLOUD = 'PROJECT/NAME, or NAME in the default project';

function reading<T>(read: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return read(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

function wholeNumber(most: number) {
  return (text: string) => {
    if (!/^\d+$/.test(text) || Number(text) > most)
      throw new InvalidArgumentError(`It must be a number from 0 to ${most}.`);
    return Number(text);
  };
}

const interval = (text: string) => {
  const length = text === 'off' ? text : reading(parseDuration)(text);
  if (length !== 'off' && (length < SECOND || length > DAY))
    throw new InvalidArgumentError('It must be from 1s to 1d, or off.');
  return length;
};

const cloud = reading(parseCloudName);
const each = (text: string, earlier: string[] = []) => [...earlier, text];
const eachCluster = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...text.split(',').map(reading(checkedName)),
];
const output = (...formats: string[]) =>
  new Option('-o, --output <format>', 'print the result for programs').choices(['json', ...formats]);
const timeout = () =>
  new Option('--timeout <duration>', 'stop waiting after this long; the operation goes on')
    .argParser(reading(parseDuration))
    .default(10 * MINUTE, '10m');
const files = () =>
  new Option('-f, --filename <path>', 'a file, a folder (with those under it) or - for standard input; repeatable')
    .argParser(each)
    .makeOptionMandatory();
const member = () => new Option('--member <name>', 'a member with no user or group of its own').makeOptionMandatory();
const reclaim = () => new Option('--reclaim', 'take back its own namespaces that the records do not account for');
const examples = (...lines: string[]) => `\nExamples:\n${lines.map((line) => `  logicloud ${line}`).join('\n')}`;

function removal(command: Command): Command {
  return command
    .option('-y, --yes', 'do not ask; needed when there is no terminal')
    .option(
      '--abandon <cluster>',
      'give up on this cluster after one try, and record what is left; repeatable',
      eachCluster,
    )
    .option('--no-wait', 'return once it has started')
    .addOption(timeout())
    .addOption(output());
}

function onEks(command: Command): Command {
  return command
    .option('--eks <name>', 'the name of an EKS cluster')
    .option('--region <region>', 'its AWS region')
    .option('--role-arn <arn>', 'a role for Logicloud to assume on the way, as for another account');
}

export function createProgram(done: (exit: Exit) => void): Command {
  const program = new Command('logicloud')
    .description("One team's slice of a Kubernetes fleet, in one file.")
    .version(version)
    .helpCommand(false)
    .showHelpAfterError('Add --help for the usage.')
    .addHelpText(
      'after',
      `\nThe server is LOGICLOUD_URL, else the one that "serve" or "use" saved.\nExit status: 0 done, 1 failed or refused, 2 "plan --exit-code" found changes,\n3 done except on unreachable clusters.`,
    );

  program.commandsGroup('Logical clouds:');
  program
    .command('plan')
    .description('show what apply would change, and change nothing')
    .addOption(files())
    .option('--exit-code', 'exit with 2 if there are changes')
    .addOption(reclaim())
    .addOption(output())
    .addHelpText('after', examples('plan -f examples/', 'plan -f checkout.yaml --exit-code'))
    .action(async (options) => done(await (await import('./commands/plan.ts')).plan(options)));
  program
    .command('apply')
    .description('store documents and apply them to their clusters')
    .addOption(files())
    .option('-y, --yes', 'leave clusters that are no longer chosen, deleting the namespace there')
    .option('--allow-removal <cluster>', 'the same for this cluster only; repeatable', eachCluster)
    .addOption(reclaim())
    .option('--no-wait', 'return once it has started')
    .addOption(timeout())
    .addOption(output())
    .addHelpText('after', examples('apply -f examples/', 'apply -f checkout.yaml --allow-removal dev-1'))
    .action(async (options) => done(await (await import('./commands/apply.ts')).apply(options)));
  program
    .command('status')
    .description('show the phase, reason and quota use per cluster')
    .argument('<cloud>', CLOUD, cloud)
    .option('-w, --watch', 'keep showing changes until interrupted')
    .addOption(output())
    .action(async (id, options) => done(await (await import('./commands/status.ts')).status(id, options)));
  program
    .command('get')
    .description('list projects, clusters, clouds or operations')
    .argument('<kind>', 'projects, clusters, clouds or operations')
    .argument('[name]', 'only this one; for operations, a logical cloud')
    .option('-l, --selector <selector>', "by a cluster's labels, or a logical cloud's spec.labels")
    .option('-p, --project <name>', 'only in this project')
    .addOption(output('yaml'))
    .addHelpText('after', examples('get clusters -l env=prod', 'get clouds shop/checkout -o yaml'))
    .action(async (kind, name, options) => done(await (await import('./commands/get.ts')).get(kind, name, options)));
  program
    .command('reconcile')
    .description('run the sweep now, and wait for it')
    .argument('[cloud]', `${CLOUD}; default: the fleet`, cloud)
    .addOption(timeout())
    .addOption(output())
    .action(async (id, options) => done(await (await import('./commands/operations.ts')).reconcile(id, options)));
  program
    .command('stop')
    .description('stop the running apply or terminate')
    .argument('<cloud>', CLOUD, cloud)
    .addOption(timeout())
    .addOption(output())
    .action(async (id, options) => done(await (await import('./commands/operations.ts')).stop(id, options)));
  removal(
    program
      .command('terminate')
      .description('remove it from every cluster; the definition stays')
      .argument('<cloud>', CLOUD, cloud),
  )
    .addHelpText('after', examples('terminate shop/checkout', 'terminate shop/checkout --yes --abandon eu-1'))
    .action(async (id, options) =>
      done(await (await import('./commands/terminate.ts')).terminate('terminate', id, options)),
    );
  removal(program.command('delete').description('terminate, then remove the records; or delete a project'))
    .usage('[options] <cloud> | project <name>')
    .argument('<cloud>', `${CLOUD}; or the word "project"`)
    .argument('[name]', 'after "project", the empty project to delete')
    .option('--ignore-not-found', 'succeed if there is no such thing')
    .addHelpText('after', examples('delete shop/checkout --yes', 'delete project shop'))
    .action(async (target, name, options, command: Command) => {
      if (name !== undefined && target !== 'project')
        command.error('error: write "delete CLOUD" or "delete project NAME"');
      const { terminate, deleteProject } = await import('./commands/terminate.ts');
      done(
        await (name === undefined
          ? terminate('delete', parseCloudName(target), options)
          : deleteProject(name, options)),
      );
    });

  program.commandsGroup('Credentials:');
  program
    .command('kubeconfig')
    .description("print a member's kubeconfig, a context per cluster")
    .argument('<cloud>', CLOUD, cloud)
    .addOption(member())
    .option('--duration <duration>', 'how long its tokens last (default: 8h, or 1h with --exec)')
    .option('--exec', 'hold no token, and have kubectl get one from "logicloud token"')
    .addOption(output('yaml'))
    .addHelpText('after', examples('kubeconfig shop/checkout --member alice > alice.kubeconfig'))
    .action(async (id, options) => done(await (await import('./commands/kubeconfig.ts')).kubeconfig(id, options)));
  program
    .command('token')
    .description("print a member's token for one cluster")
    .argument('<cloud>', CLOUD, cloud)
    .addOption(member())
    .option('--cluster <name>', 'needed when the member is on several')
    .option('--duration <duration>', 'how long it lasts (default: 8h)')
    .addOption(new Option('-o, --output <format>', 'print an ExecCredential, as kubectl reads it').choices(['json']))
    .action(async (id, options) => done(await (await import('./commands/token.ts')).token(id, options)));
  program
    .command('revoke')
    .description('end every credential issued so far to a member')
    .argument('<cloud>', CLOUD, cloud)
    .addOption(member())
    .addOption(timeout())
    .addOption(output())
    .addHelpText('after', '\nThe member can get new credentials. To end the access itself, remove the member.')
    .action(async (id, options) => done(await (await import('./commands/operations.ts')).revoke(id, options)));

  program.commandsGroup('The fleet and the server:');
  const cluster = program.command('cluster').description('add and remove clusters').helpCommand(false);
  onEks(cluster.command('setup'))
    .description('print the RBAC and IAM that a cluster needs, as a script to review and run')
    .addOption(output())
    .addHelpText('after', examples('cluster setup', 'cluster setup --eks prod-eu --region eu-west-1'))
    .action(async (options) => done(await (await import('./commands/setup.ts')).setup(options)));
  onEks(cluster.command('add'))
    .description('register a cluster, or replace its credentials and labels')
    .argument('<name>', 'what documents and kubeconfigs will call it')
    .option('--kubeconfig <file>', 'credentials that may manage namespaces and RBAC; - for standard input')
    .option('--context <name>', "default: the file's current context")
    .option('--label <key=value>', 'for selectors to choose it by; repeatable', each)
    .option('--proxy-url <url>', 'a proxy on the way from Logicloud to the cluster')
    .addOption(output())
    .addHelpText(
      'after',
      examples(
        'cluster add eu-1 --kubeconfig eu.kubeconfig --label env=prod',
        'cluster add eu-2 --eks prod-eu --region eu-west-1',
      ),
    )
    .action(async (name, options) => done(await (await import('./commands/cluster.ts')).add(name, options)));
  cluster
    .command('remove')
    .description('forget a cluster that no logical cloud is on')
    .argument('<name>')
    .option('--abandon', 'forget it anyway, and record what is left there')
    .addOption(output())
    .action(async (name, options) => done(await (await import('./commands/cluster.ts')).remove(name, options)));
  program
    .command('serve')
    .description('run everything on this machine, on loopback')
    .option('--port <number>', '0 takes any free one', wholeNumber(65535), 7410)
    .option('--data-dir <folder>', 'where the data is kept (default: ~/.local/share/logicloud)')
    .option('--sandbox <count>', 'also start and register this many real control planes', wholeNumber(12), 0)
    .addOption(
      new Option('--sweep-every <duration>', 'how often the sweep runs, or off')
        .argParser(interval)
        .default(MINUTE, '60s'),
    )
    .addHelpText('after', '\nIt takes its token from LOGICLOUD_TOKEN, else makes one and keeps it in the data folder.')
    .action(async (options) => done(await (await import('./commands/serve.ts')).serve(options)));
  program
    .command('use')
    .description('save the URL of a deployment as the default server')
    .argument('<url>')
    .action(async (text: string) => {
      const { saveServer, serverUrl } = await import('./settings.ts');
      saveServer({ url: serverUrl(text) });
      console.log(`The logicloud command now uses ${serverUrl(text)}`);
      done(EXIT.done);
    });
  program
    .command('demo')
    .description('take a guided tour on three real control planes')
    .action(async () => done(await (await import('./commands/demo.ts')).demo()));
  // Otherwise `release`, which keeps every object, would be answered with "Did you mean delete?".
  for (const [parent, names] of [
    [program, ['history', 'rollback', 'release', 'pause', 'resume', 'ui']],
    [cluster, ['drain']],
  ] as const) {
    for (const name of names) {
      parent
        .command(name, { hidden: true })
        .allowUnknownOption()
        .allowExcessArguments()
        .action(() => parent.error(`error: this version of Logicloud does not support "${name}"`));
    }
  }
  return program;
}
