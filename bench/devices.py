"""Strands on an OpenCL device, against kernels written by hand."""

import re
import subprocess
from pathlib import Path

import peers
import workloads
from measure import BENCH, BUILD, Bench, Run, Unavailable, figure, median, peer, print_table, timing


def chosen_device(bench: Bench) -> str:
    """The one that the options name, or else the one that the engine would choose, as opencl:N."""
    named = [flag for flag in bench.flags if flag.startswith("--device=")]
    source = bench.scratch / "which.diderot"
    strand = "strand S(int i) { output int n = i; update { stabilize; } }"
    source.write_text(f"#version 1.0\n{strand} initially [ S(i) | i in 0..0 ];")
    command = [str(BUILD / "src/cli/diderot"), "run", "--device=opencl", *named, "--stats=which.json", str(source)]
    done = subprocess.run(command, cwd=bench.scratch, capture_output=True, text=True, check=False)
    found = re.search(r"opencl:\d+", (bench.scratch / "which.json").read_text()) if done.returncode == 0 else None
    if not found:
        raise Unavailable(done.stderr.strip() or "the options name no OpenCL device")
    return found[0]


def describe(device: str) -> str:
    listing = subprocess.check_output([BUILD / "src/cli/diderot", "devices"], text=True)
    found = re.search(rf"^{device} +(.*)\n(?:  .*\n)*?  driver +(.*)", listing, re.M)
    return f"{device}: {found[1]}; {found[2]}" if found else device


def host(bench: Bench) -> Path:
    command = [peers.CC, "-std=c17", "-O2", str(BENCH / "opencl/host.c"), "-l:libOpenCL.so.1"]
    return peers.build(bench.scratch / "opencl-host", command)


def ratio(runs: dict[str, list[Run]], name: str, other: str) -> str:
    return figure(median(runs[name]) / median(runs[other]) if other in runs else None)


def against_opencl_c(bench: Bench) -> None:
    """Run seconds on an OpenCL device: hand-written OpenCL C, persistent groups, and one work-item for each strand."""
    device = chosen_device(bench)
    print(f"{describe(device)}\n")
    cache, rows = bench.scratch / "device-cache", []
    for name in bench.names:
        contenders = {"CPU": workloads.engine(bench, name, "--device=cpu")}
        if name in workloads.BY_HAND:
            words = [name, str(BENCH / "opencl/render.cl"), device.removeprefix("opencl:")]
            contenders["by hand"] = peer(host(bench), *words, *workloads.arguments(bench, name))
        for title, queue in (("persistent", "on"), ("one each", "off")):
            contenders[title] = workloads.engine(
                bench, name, f"--device={device}", f"--device-queue={queue}", cache=cache
            )
        runs = bench.race(name, contenders, workloads.check(bench, name))
        times = [timing(runs.get(title)) for title in ("CPU", "by hand", "persistent", "one each")]
        ratios = [ratio(runs, "persistent", other) for other in ("by hand", "one each")]
        rows.append([name, *times, *ratios, figure(runs["persistent"][0].stats["compile_seconds"])])
    heads = ["workload", "host, one thread", "by hand", "persistent", "one each", "÷ by hand", "÷ one each", "compile"]
    print_table(heads, rows)
