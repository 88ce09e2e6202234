#!/usr/bin/env python3
"""Measures the figures of docs/performance.md on this machine, and rewrites them and their charts.

A section lies between `<!-- figures: NAME -->` and `<!-- end -->`. Each is saved as soon as it is measured, and one
that fails keeps its old figures.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from running_stowage import ROOT, bench, describe_machine, output_of

KUBE_PROGRAMS = ROOT / "build/kubernetes/bin"


def script(name: str, args: argparse.Namespace, *arguments: str | Path) -> str:
    return output_of(sys.executable, ROOT / "bench" / name, f"--stowage={args.stowage}", *arguments)


def sized(count: int, args: argparse.Namespace) -> int:
    return max(1, count // int(args.shrink))


def against_kube(args: argparse.Namespace) -> str:
    flags = [f"--kube={args.kube}", f"--nodes={sized(5000, args)}", f"--attempts={args.attempts}"]
    flags += args.compare.split(",")
    if args.openb:
        flags.append(f"openb={args.openb}")
    with tempfile.TemporaryDirectory() as folder:
        table = script("compare.py", args, f"--chart={folder}/speedup.svg", *flags)
        shutil.copy(f"{folder}/speedup.svg", args.page.parent)
    return f"{table}\nkube-scheduler's figures cover its first {args.attempts:,} attempts."


def against_baseline(args: argparse.Namespace) -> str:
    table = script("baseline.py", args, f"--shrink={args.shrink}", f"--rounds={args.repeat}", args.baseline)
    return f"{table}\nThe baseline is {output_of(args.baseline, '--version').splitlines()[0]}."


def scale(args: argparse.Namespace) -> str:
    return script("scale.py", args, f"--shrink={args.shrink}", f"--repeat={args.repeat}").partition("Machine: ")[0]


def sweeps(args: argparse.Namespace) -> str:
    sizes = ",".join(str(sized(count, args)) for count in (1_000, 3_000, 10_000, 30_000, 100_000))
    repeat, large = f"--repeat={args.repeat}", sized(100_000, args)
    flags = ["fleet", "racks", "one-class", f"--nodes={sizes}", f"--pods={sizes}", repeat]
    cores = bench(args.stowage, *flags, f"--chart={args.page.parent}/sizes.svg")["machine"]["cores"]
    threads = ",".join(map(str, sorted({1, 2, cores, *(2**power for power in range(cores.bit_length()))})))
    flags = ["fleet", "racks", f"--nodes={large}", f"--pods={large}", f"--threads={threads}", "--backend=cpu", repeat]
    bench(args.stowage, *flags, f"--chart={args.page.parent}/threads.svg")
    return "![Time against the size of the cluster](sizes.svg)\n\n![Time against the number of threads](threads.svg)"


def reading(args: argparse.Namespace) -> str:
    program = args.stowage.with_name("stowage_microbenchmarks")
    report = json.loads(output_of(program, "--benchmark_filter=read_json", "--benchmark_format=json"))
    rows = ["| Input | Milliseconds | Time ÷ simdjson's time |", "|---|--:|--:|"]
    for form, result in zip(("Deployments", "Explicit pods"), report["benchmarks"], strict=True):
        rows.append(f"| {form} | {result['real_time']:,.0f} | {result['times_simdjson']:.1f} |")
    return "\n".join(rows)


def stream(args: argparse.Namespace) -> str:
    text = output_of(args.stowage.with_name("stowage_stream_benchmark"), str(max(100, sized(100_000, args))))
    return "\n".join(re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE))


def live(args: argparse.Namespace) -> str:
    sizes = [f"--nodes={max(50, sized(1000, args))}", f"--pods={max(100, sized(2000, args))}"]
    return script("live.py", args, *sizes, "--repeat=1", args.kube)


def questions(args: argparse.Namespace) -> str:
    return script("questions.py", args, f"--nodes={max(50, sized(5000, args))}", f"--repeat={args.repeat}")


def consolidate(args: argparse.Namespace) -> str:
    return script("consolidate.py", args, f"--nodes={max(50, sized(5000, args))}", f"--repeat={args.repeat}")


def optimize(args: argparse.Namespace) -> str:
    cases = [("openb", "pods", [args.openb])] if args.openb else []
    for name, objective, nodes in (("full", "pods", 10_000), ("fleet", "nodes", 5_000)):
        cases.append((name, objective, [name, f"--nodes={sized(nodes, args)}"]))
    rows = ["| Workload | Nodes | Measurement | Default plan | `MostAllocated` | Optimised | Bound | Seconds |"]
    rows.append("|---|--:|---|--:|--:|--:|--:|--:|")
    for name, objective, inputs in cases:
        result = bench(args.stowage, *inputs, f"--optimize={objective}", "--backend=cpu", "--repeat=1")["results"][0]
        found = result["optimization"]
        figure = f"Pods placed, of {result['pods']:,}" if objective == "pods" else "Nodes in use"
        packed = f"{result['most_allocated']['nodes_in_use']:,}" if objective == "nodes" else ""
        seconds = f"{result['seconds']['schedule']:.1f}" + (", the time limit" if found["hitTimeLimit"] else "")
        rows.append(
            f"| `{name}` | {result['nodes']:,} | {figure} | {found['default']:,} | {packed} "
            f"| {found['optimized']:,} | {found['bound']:,} | {seconds} |"
        )
    return "\n".join(rows)


def mix(args: argparse.Namespace) -> str:
    return script("mix.py", args, f"--pods={max(50, sized(10_000, args))}", f"--types={max(10, sized(1000, args))}")


def topology(args: argparse.Namespace) -> str:
    flags = [f"--nodes={max(50, sized(5000, args))}", "--backend=cpu", f"--repeat={args.repeat}"]
    plain, nested = bench(args.stowage, "gangs", "nested-gangs", *flags)["results"]
    rows = ["| Workload | Nodes | Pods | Engine time, ms | Time ÷ that of `gangs` |", "|---|--:|--:|--:|--:|"]
    for name, result in (("gangs", plain), ("nested-gangs", nested)):
        seconds = result["seconds"]["schedule"]
        ratio = seconds / plain["seconds"]["schedule"]
        rows.append(f"| `{name}` | {result['nodes']:,} | {result['pods']:,} | {1000 * seconds:,.0f} | {ratio:.1f} |")
    return "\n".join(rows)


def queues(args: argparse.Namespace) -> str:
    flags = [f"--nodes={max(50, sized(5000, args))}", "--backend=cpu", f"--repeat={args.repeat}"]
    results = bench(args.stowage, "fleet", "queues", *flags)["results"]
    times = [result["seconds"]["schedule"] / result["pods"] for result in results]
    rows = ["| Workload | Nodes | Pods | Engine time for each pod, µs | ÷ that of `fleet` |", "|---|--:|--:|--:|--:|"]
    for name, result, each in zip(("fleet", "queues"), results, times, strict=True):
        rows.append(
            f"| `{name}` | {result['nodes']:,} | {result['pods']:,} | {1e6 * each:.1f} | {each / times[0]:.1f} |"
        )
    return "\n".join(rows)


def replay(args: argparse.Namespace) -> str:
    log = [f"--swf={args.swf}"] if args.swf else []
    return script("replay.py", args, *log, f"--nodes={sized(10_000, args)}", f"--repeat={args.repeat}")


def devices(args: argparse.Namespace) -> str:
    flags = [f"--nodes={max(50, sized(5000, args))}", "--backend=cpu", f"--repeat={args.repeat}"]
    (result,) = bench(args.stowage, "devices", *flags)["results"]
    seconds = result["seconds"]["schedule"]
    return (
        "| Nodes | Pods | Engine time, ms | µs a pod |\n|--:|--:|--:|--:|\n"
        f"| {result['nodes']:,} | {result['pods']:,} | {1000 * seconds:,.0f} | {1e6 * seconds / result['pods']:.1f} |"
    )


def shared_gpus(args: argparse.Namespace) -> str:
    if not args.openb_csv:
        raise ValueError("it needs --openb-csv")
    return script("openb.py", args, args.openb_csv, f"--seeds={sized(10, args)}")


def python(args: argparse.Namespace) -> str:
    return script("python_package.py", args, f"--pods={sized(1_000_000, args)}", f"--repeat={args.repeat}")


SECTIONS: dict[str, Callable[[argparse.Namespace], str]] = {
    "kube": against_kube,
    "baseline": against_baseline,
    "scale": scale,
    "sweeps": sweeps,
    "reading": reading,
    "stream": stream,
    "live": live,
    "questions": questions,
    "consolidate": consolidate,
    "optimize": optimize,
    "mix": mix,
    "topology": topology,
    "queues": queues,
    "replay": replay,
    "devices": devices,
    "shared_gpus": shared_gpus,
    "python": python,
}


def around_section(page: Path, name: str) -> tuple[str, str]:
    """The page up to a section's figures, and after them."""
    before, opening, rest = page.read_text(encoding="utf-8").partition(f"<!-- figures: {name} -->\n")
    inside, closing, after = rest.partition("<!-- end -->")
    if not closing or "<!-- figures:" in inside:
        raise ValueError(f"{page} lacks the markers of {name}")
    return before + opening, closing + after


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--stowage", type=Path, default=ROOT / "build/stowage", metavar="PROGRAM")
    parser.add_argument("--baseline", type=Path, metavar="PROGRAM", help="another build's stowage, for baseline")
    parser.add_argument("--kube", type=Path, default=KUBE_PROGRAMS, metavar="DIR", help="for kube and live")
    parser.add_argument("--openb", type=Path, metavar="FILE", help="the openb trace, for a row in kube and optimize")
    parser.add_argument("--openb-csv", type=Path, metavar="DIR", help="the same as CSV files, for shared_gpus")
    parser.add_argument("--swf", type=Path, metavar="FILE", help="the log KTH-SP2, for rows in replay")
    parser.add_argument("--compare", default="all", metavar="WORKLOAD[:NODES],...", help="the rows of kube")
    parser.add_argument("--attempts", type=int, default=500, metavar="N", help="of kube-scheduler (default: 500)")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="runs to take a median of (default: 3)")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md", help="the charts go beside it")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide the sizes by N, to try it on a copy")
    args = parser.parse_intermixed_args()
    args.sections = args.sections or list(SECTIONS)
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; there are {', '.join(SECTIONS)}")
    if min(args.attempts, args.repeat, args.shrink) < 1:
        parser.error("--attempts, --repeat and --shrink must be at least 1")
    if "baseline" in args.sections and not args.baseline:
        parser.error("the baseline section needs --baseline; give it, or name the other sections")
    if {"kube", "live"} & {*args.sections} and not (args.kube / "kube-scheduler").exists():
        parser.error(f"there is no kube-scheduler in {args.kube}; run scripts/install-kube, or give --kube")
    for name in ("stowage", "baseline", "openb", "swf", "page"):
        if path := getattr(args, name):
            if not path.is_file():
                parser.error(f"--{name}: there is no file {path}")
            setattr(args, name, path.absolute())
    return args


def regenerate(name: str, args: argparse.Namespace) -> None:
    around_section(args.page, name)  # Fails before the measuring does its long work.
    started = time.monotonic()
    trial = f" This was a trial, with the sizes divided by {args.shrink}." if args.shrink > 1 else ""
    figures = f"{SECTIONS[name](args).strip()}\n\nMachine: {describe_machine(args.stowage)}.{trial}"
    before, after = around_section(args.page, name)
    args.page.write_text(f"{before}\n{figures}\n\n{after}", encoding="utf-8")
    print(f"== {name}, in {time.monotonic() - started:.0f} s\n{figures}\n", flush=True)


def main() -> int:
    args = parse_arguments()
    status = 0
    for name in args.sections:
        try:
            regenerate(name, args)
        except (subprocess.CalledProcessError, OSError, ValueError) as error:
            print(f"figures.py: {name} is not updated: {error}", file=sys.stderr)
            if isinstance(error, subprocess.CalledProcessError) and error.stdout:
                print(error.stdout, file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
