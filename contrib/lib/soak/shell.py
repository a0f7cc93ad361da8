"""Runs commands inside contrib/cluster."""
import os
import subprocess
from pathlib import Path

CLUSTER_ROOT = Path("/run/cluster")
WORK_DIRECTORY = CLUSTER_ROOT / "soak"
HELPERS = Path(__file__).resolve().parents[1] / "inside.sh"


def run_shell(command, check=True):
    """Runs command in bash with the functions of inside.sh, and returns the CompletedProcess."""
    result = subprocess.run(
        ["bash", "-c", f'. "$0" && {command}', HELPERS], stdin=subprocess.DEVNULL,
        capture_output=True, text=True, env=os.environ | {"SLURM_TIME_FORMAT": "%s"})
    if check and result.returncode != 0:
        raise RuntimeError(f"{command}: exit status {result.returncode}: "
                           f"{result.stdout}{result.stderr}")
    return result


def query_slurm(command, attempt_count=5):
    """Returns the output's lines. It retries, as slurmctld may be restarting."""
    for _ in range(attempt_count - 1):
        result = run_shell(f"{command} || {{ sleep 1 && false; }}", check=False)
        if result.returncode == 0:
            return result.stdout.splitlines()
    return run_shell(command).stdout.splitlines()
