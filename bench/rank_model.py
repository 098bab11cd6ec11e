"""A model of communication against computation, for more ranks than there are here. docs/ranks.md explains it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from measure import figure, print_table

RANKS = (1, 10, 100, 1000)
RAYS, RAY_BYTES = 4096 * 4096, 16
PARTICLES = (10**6, 10**8)
IMBALANCE = 1.1  # at which strands are divided anew
BYTES_FROM_EACH_RANK = 120  # in a step: its outline, and the size of its parcel


@dataclass
class Network:
    latency: float  # seconds for a collective call between two ranks
    bandwidth: float  # bytes a second


@dataclass
class Work:
    ray_seconds: float
    strand_seconds: float  # for one step of one particle
    halo_seconds: float  # to select, pack and unpack a copy
    halo_bytes: float
    halo_factor: float  # a rank with n particles on a surface receives this times √n copies a step
    calls: float  # collective ones, in a step


def rendering(work: Work, network: Network, ranks: int) -> tuple[float, float]:
    """Seconds of computation and of communication. All of the picture but its own share goes to rank 0."""
    computing = RAYS * work.ray_seconds / ranks * (IMBALANCE if ranks > 1 else 1)
    return computing, RAYS * RAY_BYTES * (1 - 1 / ranks) / network.bandwidth


def particle_step(work: Work, network: Network, ranks: int, particles: int) -> tuple[float, float]:
    """The same for one step. A collective call takes a latency for each doubling of the ranks."""
    if ranks == 1:
        return particles * work.strand_seconds, 0
    share = particles / ranks * IMBALANCE
    halo = work.halo_factor * math.sqrt(share)
    sent = halo * work.halo_bytes + BYTES_FROM_EACH_RANK * ranks
    agreeing = work.calls * math.ceil(math.log2(ranks)) * network.latency
    return share * work.strand_seconds, halo * work.halo_seconds + sent / network.bandwidth + agreeing


def print_model(work: Work, networks: Mapping[str, Network]) -> None:
    rows = []
    for particles in (0, *PARTICLES):
        title = f"a step of 10^{round(math.log10(particles))} particles" if particles else "vr-lite at 4096×4096"
        for ranks in RANKS:
            times = [
                particle_step(work, network, ranks, particles) if particles else rendering(work, network, ranks)
                for network in networks.values()
            ]
            alone = particles * work.strand_seconds if particles else RAYS * work.ray_seconds
            cells = [figure(x) if ranks > 1 else "" for time in times for x in (1e3 * time[1], alone / sum(time))]
            rows.append([title if ranks == 1 else "", str(ranks), figure(1e3 * times[0][0]), *cells])
    heads = [head for name in networks for head in (f"{name} ms", "speed-up")]
    print_table(["model", "ranks", "computing ms", *heads], rows)
