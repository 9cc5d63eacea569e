"""Servers as processes, for the checks that need them."""

import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from urllib.request import urlopen

from tests.broker import wait_until


def require(*programs, source):
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"This trial needs {' and '.join(missing)} on the PATH: install {source}.")


def answers(url, tls=None):
    with suppress(OSError), urlopen(url, timeout=5, context=tls):
        return True
    return False


@contextmanager
def running(command, *ready_urls, tls=None, env=None):
    """A server, from when it has answered at each of these addresses."""
    with TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log, env=env) as process:
        try:
            for url in ready_urls:
                wait_until(lambda url=url: process.poll() is not None or answers(url, tls), seconds=180)
            if process.poll() is not None:
                log.seek(0)
                raise RuntimeError(f"{command[0]} ended:\n{log.read()[-3000:].decode(errors='replace')}")
            yield
        finally:
            process.kill()
