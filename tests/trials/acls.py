"""The ACLs in docs/operations.md, on a broker that enforces them: `python -m tests.trials.acls`."""

import os
import subprocess
from contextlib import closing

from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

import basketstream as bs
from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop, command

NEEDED = [
    ("TOPIC", "input", "READ"),
    *(("TOPIC", "own", operation) for operation in ("CREATE", "READ", "WRITE")),
    ("GROUP", "group", "READ"),
    ("TRANSACTIONAL_ID", "own", "WRITE"),
]


class GuardedBroker(Broker):
    def _settings(self):
        authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
        return f"{super()._settings()}authorizer.class.name={authorizer}\nsuper.users=User:ANONYMOUS\n"


def allow(broker, shop, grants):
    names, acls = {"input": shop.input, "own": f"{shop.name}.", "group": shop.name}, []
    for kind, name, operation in grants:
        match = ACLResourcePatternType.LITERAL if name == "input" else ACLResourcePatternType.PREFIXED
        pattern = ResourcePattern(ResourceType[kind], names[name], match)
        acls.append(
            ACL(f"User:{broker.username}", "*", ACLOperation[operation], ACLPermissionType.ALLOW, pattern)
        )
    with closing(broker.admin()) as admin:
        admin.create_acls(acls)


def check_what_a_reader_knows(broker):
    shop = Shop(broker, window=2, min_count=1)
    shop.send([{"items": ["a", "b"]}] * 2)
    shop.run_to_end()
    shop.send([{"items": ["a"]}])
    login = {"sasl_mechanism": "PLAIN", "sasl_username": broker.username, "sasl_password": broker.password}

    def known():
        with closing(bs.RuleTable(broker.sasl, name=shop.name, tls_ca=broker.ca, **login)) as table:
            wait_until(lambda: table.loaded and "Kafka has not said" not in table.status.daemon_problem)
            print(f"a reader: {table.status.daemon_problem}")
            return table.status.daemon, table.status.waiting

    for grant, expected in [
        (("TOPIC", "own", "READ"), ("unknown", None)),
        (("GROUP", "group", "DESCRIBE"), ("stopped", None)),
        (("TOPIC", "input", "DESCRIBE"), ("stopped", 1)),
    ]:
        allow(broker, shop, [grant])
        wait_until(lambda expected=expected: known() == expected)


def run_with(broker, grants):
    shop = Shop(broker, window=2, min_count=1, until_end=True)
    shop.send([{"items": ["a", "b"]}] * 2 + [b"no event"])
    allow(broker, shop, grants)
    login = {"sasl_mechanism": "PLAIN", "sasl_username": broker.username, "tls_ca": broker.ca}
    secret = os.environ | {"BASKETSTREAM_SASL_PASSWORD": broker.password}
    check = command("check", shop.defaults | login | {"bootstrap": broker.sasl})
    checked = subprocess.run(check, env=secret, capture_output=True, text=True, timeout=120)
    print(f"check: {checked.stderr.splitlines()[-1]}")
    assert checked.returncode == 0 if set(NEEDED) <= set(grants) else "ACL" in checked.stderr, checked.stderr
    with shop.start(secret, bootstrap=broker.sasl, **login) as daemon:
        return daemon.wait(90), daemon.log, shop


def main():
    with GuardedBroker() as broker:
        status, log, shop = run_with(broker, [*NEEDED, ("TOPIC", "own", "DESCRIBE_CONFIGS")])
        assert status == 0 and len(shop.windows()) == 1 and shop.group_offsets() == [3], log
        warnings = [line for line in log if line["level"] == "warning"]
        assert [line["message"] for line in warnings] == ["events refused"], warnings
        check_what_a_reader_knows(broker)
        for missing in NEEDED:
            status, log, _ = run_with(broker, [grant for grant in NEEDED if grant != missing])
            print(f"without {missing}: {log[-1]['message']}")
            assert status == 1 and "ACL" in log[-1]["message"], log
    print("PASS: the listed ACLs are enough, and `check` and `run` name each missing one")


if __name__ == "__main__":
    main()
