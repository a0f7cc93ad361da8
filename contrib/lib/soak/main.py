"""The command line of contrib/soak."""
import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from profiles import LINK_RATE_MBIT, MODULE_DIRECTORY, PROFILES
from report import Report
from workload import GPUS_PER_NODE

DESCRIPTION = """\
Runs random jobs, faults and daemon restarts on a busy contrib/cluster, once for each site profile.
It then asserts, from Slurm's records and the jobs' own files, that no job was harmed, that no
healthy node was drained or kept in quarantine for over ten minutes, and that each lasting fault was
out of service after three jobs. The seed fixes the jobs and the events, but not their timing
relative to each other.

The exit status is 1 if a guarantee was violated, and 2 if the test could not run."""


def parse_integer(minimum):
    def parse(text):
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"{text}: expected an integer of at least {minimum}")
        return int(text)
    return parse


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="contrib/soak", description=DESCRIPTION, allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="profiles:\n" + "\n".join(f"  {name:18} {profile.description}"
                                         for name, profile in PROFILES.items()))
    add = parser.add_argument
    add("--seed", type=parse_integer(0), default=random.randrange(10**6), help="(random)")
    add("--jobs", type=parse_integer(1), default=800, help="jobs of all profiles together (800)")
    add("--profile", action="append", choices=PROFILES, metavar="NAME", help="repeatable (all)")
    add("--nodes", type=parse_integer(8), default=8, help=f"of {GPUS_PER_NODE} mock GPUs each (8)")
    add("--control", action="store_true", help="run without the plugin, to see what Slurm does")
    add("--keep", type=Path, metavar="DIR", help="keep the evidence and logs in DIR/PROFILE")
    add("--analyze", type=Path, metavar="DIR", help="run nothing; evaluate what --keep has kept")
    add("--verbose", action="store_true", help="list every finding, and the exempt ones too")
    return parser.parse_args()


def run_profile(arguments, name, job_count, directory):
    directory.mkdir(parents=True)
    parameters = {"profile": name, "jobs": job_count, "seed": arguments.seed,
                  "nodes": arguments.nodes, "control": arguments.control}
    (directory / "parameters.json").write_text(json.dumps(parameters))
    settings = directory / "profile.conf"
    settings.write_text("\n".join(PROFILES[name].format_settings(arguments.nodes)))
    result = subprocess.run(
        [MODULE_DIRECTORY.parents[1] / "cluster", "--accounting", "--mocks",
         f"--nodes={arguments.nodes}", f"--gpus={GPUS_PER_NODE}", f"--rate={LINK_RATE_MBIT}",
         f"--conf={settings}", "--",
         sys.executable, "-B", MODULE_DIRECTORY / "driver.py", directory],
        stdin=subprocess.DEVNULL, env=os.environ | {"TZ": "UTC"})
    if result.returncode != 0:
        raise OSError(f"profile {name} did not complete: exit status {result.returncode}")


def run_profiles(arguments, report, output_directory):
    names = list(dict.fromkeys(arguments.profile or PROFILES))[:arguments.jobs]
    print(f"seed {arguments.seed}")
    for index, name in enumerate(names):
        job_count = len(range(index, arguments.jobs, len(names)))
        run_profile(arguments, name, job_count, output_directory / name)
        report.add_profile(output_directory / name)


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    report = Report(arguments.verbose)
    if arguments.analyze:
        names = arguments.profile or [name for name in PROFILES
                                      if (arguments.analyze / name).exists()]
        if not names:
            raise OSError(f"--analyze: {arguments.analyze} has no directory of a profile")
        for name in names:
            report.add_profile(arguments.analyze / name)
    else:
        with tempfile.TemporaryDirectory() as temp_directory:
            run_profiles(arguments, report, Path(arguments.keep or temp_directory).resolve())
    report.print_totals()
    return 1 if report.has_violations else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        print(f"soak: {error}", file=sys.stderr)
        sys.exit(2)
