"""Network namespaces that stand in for the machines of a cluster. Making them takes root."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import Unavailable

# They have no link to this machine's own network, so any addresses will do.
SUBNET = "192.0.2"


def ip(*words: str) -> None:
    done = subprocess.run(["ip", *words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Unavailable(f"`ip {' '.join(words)}` failed: {done.stderr.strip()}")


def add_namespace(cleanup: contextlib.ExitStack, name: str) -> None:
    ip("netns", "add", name)
    cleanup.callback(ip, "netns", "delete", name)
    ip("-n", name, "link", "set", "lo", "up")


def bring_up(namespace: str, link: str, number: int) -> None:
    ip("-n", namespace, "address", "add", f"{SUBNET}.{number}/24", "dev", link)
    ip("-n", namespace, "link", "set", link, "up")


@contextlib.contextmanager
def cluster(machines: int, scratch: Path) -> Iterator[list[str]]:
    """Gives the start of an mpirun command that puts each rank on a machine of its own, with TCP between them."""
    if not shutil.which("ip"):
        raise Unavailable("network namespaces need `ip`, of iproute2")
    hub, numbers = f"diderot-{os.getpid()}", range(2, machines + 2)
    with contextlib.ExitStack() as cleanup:
        add_namespace(cleanup, hub)
        ip("-n", hub, "link", "add", "switch", "type", "bridge")
        bring_up(hub, "switch", 1)
        for number in numbers:
            machine, port = f"{hub}-{number}", f"port{number}"
            add_namespace(cleanup, machine)
            ip("-n", hub, "link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", machine)
            ip("-n", hub, "link", "set", port, "master", "switch", "up")
            bring_up(machine, "eth0", number)
        # mpirun calls this in place of ssh, with an address and a command.
        agent = scratch / "enter-machine"
        agent.write_text(
            f'#!/bin/sh\nnumber=${{1##*.}}\nshift\nexec ip netns exec "{hub}-$number" '
            'unshare --uts sh -c "hostname machine$number; $*"\n'
        )
        agent.chmod(0o755)
        yield [
            *("ip", "netns", "exec", hub, "mpirun"),
            *("--host", ",".join(f"{SUBNET}.{number}" for number in numbers)),
            *("--mca", "plm_rsh_agent", str(agent), "--mca", "plm_rsh_no_tree_spawn", "1"),
            *("--mca", "btl", "self,tcp", "--mca", "mpi_yield_when_idle", "1", "-x", "XDG_CACHE_HOME"),
        ]
