"""Injects faults, restarts daemons and runs the timers' commands, each in a thread of its own."""
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from threading import Event as StopFlag

from shell import WORK_DIRECTORY, query_slurm, run_shell

FAULT_COMMANDS = {
    "ecc": "inject {} ecc",
    "gpus=1": "inject {} gpus=1",
    "inside=10": "inject {} inside=10",
    "crash": "inject {} crash",
    "slow": "slow {} 20",
    "cut": "cut {}",
    "corrupt": "corrupt {}",
}
FAULT_WEIGHTS = {"ecc": 3, "gpus=1": 2, "inside=10": 1, "crash": 1, "slow": 5, "cut": 1,
                 "corrupt": 1}
FAULT_SECONDS = (2, 6, 12, 25, 45)
TIMER_COMMANDS = {"recheck": ["recheck", "--wait=20"], "scan": ["scan"]}
TIMER_STOP_TIMEOUT_SECONDS = 10


@dataclass
class Event:
    """kind is a key of FAULT_COMMANDS or TIMER_COMMANDS, or a daemon or admin operation."""

    kind: str
    node: str
    start: float
    end: float = float("inf")
    exit_status: int | None = None
    # A fault was certainly in effect from the end of its injection to the start of its removal.
    active_start: float = float("inf")
    active_end: float = float("inf")


def list_drained_nodes():
    return sorted({line.split()[0] for line in query_slurm("sinfo -hN -o '%N %T'")
                   if "drain" in line})


class EventRunner:
    def __init__(self, seed, node_count, runs_timers):
        self.events = []
        self._stop_flag = StopFlag()
        nodes = [f"n{number}" for number in range(1, node_count + 1)]
        # The two fault threads have disjoint nodes, so a node has one fault at a time.
        loops = [(self._inject_faults, nodes[0::2]), (self._inject_faults, nodes[1::2]),
                 (self._disrupt_daemons, nodes), (self._resume_repaired_nodes, None)]
        if runs_timers:
            loops += [(self._run_timer, name) for name in TIMER_COMMANDS]
        executor = ThreadPoolExecutor(len(loops))
        self._futures = [executor.submit(loop, Random(f"{seed}/{index}"), argument)
                         for index, (loop, argument) in enumerate(loops)]

    def request_stop(self):
        """Each thread clears its fault or restarts its daemon, and then returns."""
        self._stop_flag.set()

    def join(self):
        for future in self._futures:
            future.result()

    @contextmanager
    def record(self, kind, node=""):
        event = Event(kind, node, time.time())
        self.events.append(event)
        yield event
        event.end = time.time()

    def _sleep(self, seconds):
        """Returns False if a stop was requested."""
        return not self._stop_flag.wait(seconds)

    def _inject_faults(self, random, nodes):
        delay_seconds = random.uniform(1, 6)
        while self._sleep(delay_seconds):
            kind = random.choices(list(FAULT_WEIGHTS), list(FAULT_WEIGHTS.values()))[0]
            node = random.choice(nodes)
            with self.record(kind, node) as event:
                run_shell(f"fault {FAULT_COMMANDS[kind].format(node)}")
                event.active_start = time.time()
                self._sleep(random.choice(FAULT_SECONDS))
                event.active_end = time.time()
                run_shell(f"fault clear {node}")
            delay_seconds = random.uniform(4, 16)

    def _disrupt_daemons(self, random, nodes):
        while self._sleep(random.uniform(4, 16)):
            kind = random.choice(("reconfigure", "restart-slurmd", "restart-slurmctld"))
            node = random.choice(nodes) if kind == "restart-slurmd" else ""
            with self.record(kind, node) as event:
                if kind == "reconfigure":
                    event.exit_status = run_shell("scontrol reconfigure", check=False).returncode
                elif kind == "restart-slurmctld":
                    run_shell("restart_slurmctld")
                else:
                    run_shell(f"stop_slurmd {node}")
                    self._sleep(random.choices((0, 3, 21), (6, 3, 1))[0])
                    run_shell(f"start_slurmd {node}")

    def _resume_repaired_nodes(self, random, _):
        """The admin resumes what recheck has not: some profiles refuse recheck's jobs."""
        while self._sleep(random.uniform(8, 16)):
            for node in list_drained_nodes():
                if all(event.end < time.time() - 5 for event in self.events
                       if event.node == node and event.kind in FAULT_COMMANDS):
                    self.resume_node(node)

    def resume_node(self, node):
        with self.record("resume", node) as event:
            command = f"scontrol update NodeName={node} State=UNDRAIN"
            event.exit_status = run_shell(command, check=False).returncode

    def _run_timer(self, random, name):
        with open(WORK_DIRECTORY / f"{name}.log", "a") as log:
            while self._sleep(random.uniform(4, 14)):
                with self.record(name) as event:
                    process = subprocess.Popen(["nccl-check", *TIMER_COMMANDS[name]],
                                               stdin=subprocess.DEVNULL, stdout=log, stderr=log)
                    event.exit_status = self._wait_for_timer(process)

    def _wait_for_timer(self, process):
        """After a stop request, ends the process as systemd would if it does not exit in time."""
        while process.poll() is None and self._sleep(0.2):
            pass
        for stop_process in (process.terminate, process.kill):
            try:
                return process.wait(TIMER_STOP_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                stop_process()
        return process.wait()
