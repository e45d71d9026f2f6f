"""moto on loopback, with the changes that it needs in order to run state machines against outside functions."""
import copy
import functools
import logging
import os
import sys
import threading
import types

import moto.stepfunctions.parser.asl.utils.boto_client as clients

# Before the modules that import it by name are loaded.
client_for = functools.cache(clients.boto_client_for)
clients.boto_client_for = lambda region, service, state_credentials=None: client_for(region, service)

import moto.stepfunctions.parser.asl.utils.json_path as json_path
import moto.stepfunctions.parser.models as machines
from moto.server import ThreadedMotoServer

# A deep copy of a machine that has run fails on the locks of its executions.
machines.copy = types.SimpleNamespace(deepcopy=copy.copy)
parse, parsing = json_path.parse, threading.Lock()


@functools.cache
def parse_once(path):
    with parsing:
        return parse(path)


json_path.parse = parse_once

logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
os._exit(0)
