"""The two ways to run the broker. Both take the same settings file and the same commands."""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

VERSION = "4.4.0"


class Jvm:
    """Kafka's own jars from Maven, on the local Java."""

    interface = "127.0.0.1"

    def __init__(self, folder):
        self.home = folder
        self.process = None

    @staticmethod
    def available():
        return bool(shutil.which("java") and (_jar_folder().exists() or shutil.which("mvn")))

    def class_path(self):
        return f"{_fetch_jars()}/*"

    def create(self, settings, format_arguments, ports):
        self.java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self.java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", self.class_path()]
        self.settings = self.home / "server.properties"
        self.settings.write_text(settings)
        _run([*self.java, "kafka.tools.StorageTool", "format", "-c", self.settings, *format_arguments])

    def start(self):
        # Our end of the pipe closes however this process dies, and the watcher then takes the JVM along.
        tether = 'exec 3<&0; (read _ <&3; kill -9 $$; sleep 1; rm -rf "$0") & exec "$@"'
        with (self.home / "log").open("ab") as log:
            self.process = subprocess.Popen(
                ["sh", "-c", tether, self.home, *self.java, "kafka.Kafka", self.settings],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def running(self):
        return self.process is not None and self.process.poll() is None

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process.stdin.close()
            self.process = None

    remove = kill

    def log(self):
        return (self.home / "log").read_text(errors="replace")


class Docker:
    """Apache's image, through testcontainers, whose reaper removes it if this process dies."""

    interface = "0.0.0.0"  # inside the container; the host publishes the ports on 127.0.0.1
    home = "/tmp"

    def __init__(self, folder):
        self.container = None

    @staticmethod
    def available():
        if not (os.environ.get("DOCKER_HOST") or Path("/var/run/docker.sock").exists()):
            return False
        import docker

        try:
            client = docker.from_env(timeout=5)
            # A remote engine would publish the ports on its own loopback, out of our reach.
            return client.api.base_url == "http+docker://localhost" and client.ping()
        except (docker.errors.DockerException, OSError):
            return False

    def create(self, settings, format_arguments, ports):
        from testcontainers.core.container import DockerContainer

        file = f"{self.home}/server.properties"
        formatting = shlex.join(["/opt/kafka/bin/kafka-storage.sh", "format", "-c", file, *format_arguments])
        script = f"{formatting} --ignore-formatted && exec /opt/kafka/bin/kafka-server-start.sh {file}"
        self.container = DockerContainer(f"apache/kafka:{VERSION}").with_command(["bash", "-c", script])
        self.container.with_copy_into_container(settings.encode(), file)
        # Fixed ports survive a restart, and are the ones that the broker advertises.
        self.container.ports = {f"{port}/tcp": ("127.0.0.1", port) for port in ports}
        self.container.start()

    def start(self):
        self.container.get_wrapped_container().start()  # does nothing to one that runs

    def running(self):
        self.container.reload()
        return self.container.status == "running"

    def kill(self):
        if self.running():
            self.container.get_wrapped_container().kill()
            self.container.wait()

    def remove(self):
        if self.container:
            self.container.stop()

    def log(self):
        return b"".join(self.container.get_logs()).decode(errors="replace")


def _jar_folder():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "basketstream" / f"kafka-{VERSION}"


def _fetch_jars():
    """The folder appears whole or not at all, and one run fetches while any others wait."""
    jars = _jar_folder()
    jars.parent.mkdir(parents=True, exist_ok=True)
    with (jars.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            print(f"Fetching Apache Kafka {VERSION} into {jars}, once.", file=sys.stderr)
            partial = jars.with_name("partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            pom = shutil.copy(Path(__file__).with_name("pom.xml"), partial)
            properties = [f"-Dkafka.version={VERSION}", f"-DoutputDirectory={partial}"]
            _run(["mvn", "--batch-mode", "--quiet", "-f", pom, "dependency:copy-dependencies", *properties])
            partial.rename(jars)
    return jars


def _run(command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        needs = "Kafka needs Java 17 or newer"
        raise RuntimeError(f"{command[0]} failed ({needs}):\n{(done.stdout + done.stderr)[-3000:]}")
