"""A real `toolkiln serve` process."""

import json
import os
import subprocess
import sys

import httpx2

from tests.support.http import PATIENCE


class Replica:
    def __init__(self, stack, home):
        command = [sys.executable, "-m", "toolkiln", "serve", "--port", "0", "--json"]
        environment = os.environ | {"TOOLKILN_HOME": str(home)}
        self._stack = stack
        self.process = stack.enter_context(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
        stack.callback(self.process.terminate)

    def wait_until_ready(self):
        self.url = json.loads(self.process.stdout.readline())["url"]

    def sign_in(self, tokens):
        options = {"base_url": self.url, "timeout": PATIENCE, "verify": False, "trust_env": False}
        self.author, self.admin = (
            self._stack.enter_context(httpx2.Client(headers={"Authorization": f"Bearer {token}"}, **options))
            for token in tokens
        )
