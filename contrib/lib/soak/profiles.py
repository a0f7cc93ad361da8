"""Site profiles: what each adds to slurm.conf and to the accounting database."""
from dataclasses import dataclass
from pathlib import Path

MODULE_DIRECTORY = Path(__file__).resolve().parent
LINK_RATE_MBIT = 400
ADMIN_COMMENT_EPILOG = f"Epilog={MODULE_DIRECTORY}/epilog"

COMMON_SETTINGS = (
    f"Prolog={MODULE_DIRECTORY}/prolog",
    # bf_min_age_reserve lets small jobs fill the nodes that a wider job waits for. Time limits
    # cannot, because the shortest, one minute, is far longer than any job here.
    "SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1,sched_min_interval=0,"
    "bf_min_age_reserve=15,kill_invalid_depend",
    "PriorityType=priority/multifactor",
    "PriorityWeightPartition=10000",
    "MinJobAge=120",
    "AuthInfo=cred_expire=5",
    # Slurm 26.05 logs the jobs that backfill starts only with these two.
    "DebugFlags=Hetjob",
    "SlurmctldDebug=verbose",
    "#NcclCheck Prolog=quick Timeout=8",
    # A healthy link gives 0.05 GB/s and a slow one 0.01. Thresholds this far under the healthy rate
    # keep a busy CPU from failing a check.
    "#NcclCheck Tolerance=70%",
    "#NcclCheck Test=node Size=1M MinBusBW=0.015",
    "#NcclCheck Test=rail Size=1M MinBusBW=0.015",
    "#NcclCheck Test=allreduce Size=1M MinBusBW=0.012",
    "#NcclCheck Test=alltoall Size=1M MinBusBW=0.008",
)


@dataclass(frozen=True)
class Profile:
    """In settings and commands, {last} is the number of the last node, and {half} is half of it."""

    description: str
    settings: tuple = ()
    # Shell commands that run before the first job.
    commands: tuple = ()
    # (release, line): appended to slurm.conf from that Slurm release on.
    versioned_settings: tuple = ()
    # Each is appended only if `nccl-check config` accepts it.
    optional_directives: tuple = ()
    # (probability, option): at most one of these is added to a job.
    placements: tuple = ()
    # The option that makes a job preemptable, if it can be requeued and if it cannot. Under
    # PreemptMode=REQUEUE, slurmctld would not log the preemptor of a job that it has to kill.
    preemptable_options: tuple = ()
    requeues_by_default: bool = True

    def format_settings(self, node_count):
        return [expand(line, node_count) for line in COMMON_SETTINGS + self.settings]


def expand(template, node_count):
    return template.format(last=node_count, half=node_count // 2)


PROFILES = {
    "limits": Profile(
        "AllowAccounts, MaxTime and QOS limits; JobAccount and JobQOS let our jobs run",
        settings=("PartitionName=gpu Nodes=ALL Default=YES AllowAccounts=users,health MaxTime=5",),
        commands=(
            "sacctmgr -i add qos health",
            "sacctmgr -i modify qos normal set MaxTRESPerJob=node=4 MaxWall=5 Flags=DenyOnLimit",
            "sacctmgr -i add user root Account=health QOS=health",
        ),
        optional_directives=("JobAccount=health JobQOS=health",),
    ),
    "stalled": Profile(
        "a QOS limit without DenyOnLimit keeps our multi-node jobs pending",
        settings=("#NcclCheck MaxDrain=25%",),
        commands=(
            "sacctmgr -i add qos production",
            "sacctmgr -i modify user tester set QOS=production DefaultQOS=production",
            "sacctmgr -i modify qos normal set MaxTRESPerJob=node=1",
        ),
    ),
    "preempt-partition": Profile(
        "preempt/partition_prio between overlapping partitions",
        settings=(
            "PreemptType=preempt/partition_prio",
            "PreemptMode=REQUEUE",
            "PartitionName=gpu Nodes=ALL Default=YES PriorityTier=2 PreemptMode=OFF",
            "PartitionName=low Nodes=ALL PriorityTier=1 PreemptMode=REQUEUE",
            "PartitionName=scavenger Nodes=ALL PriorityTier=1 PreemptMode=CANCEL",
            "#NcclCheck MaxDrain=25%",
        ),
        preemptable_options=("--partition=low", "--partition=scavenger"),
    ),
    "preempt-qos": Profile(
        "preempt/qos, where the default QOS preempts",
        settings=("PreemptType=preempt/qos", "PreemptMode=REQUEUE", "#NcclCheck MaxDrain=25%"),
        commands=(
            "sacctmgr -i add qos low PreemptMode=requeue",
            "sacctmgr -i add qos scavenger PreemptMode=cancel",
            "sacctmgr -i modify qos normal set Preempt=low,scavenger",
            "sacctmgr -i modify user tester set QOS=normal,low,scavenger DefaultQOS=normal",
        ),
        preemptable_options=("--qos=low", "--qos=scavenger"),
    ),
    "reservations": Profile(
        "a site reservation, overlapping partitions, and an Epilog that overwrites AdminComment",
        settings=("PartitionName=debug Nodes=n[{half}-{last}]", ADMIN_COMMENT_EPILOG),
        commands=(
            "scontrol create reservation ReservationName=project StartTime=now Duration=1-0 "
            "Users=tester Nodes=n[1-3] Flags=MAGNETIC",
        ),
        placements=((0.15, "--reservation=project"), (0.15, "--partition=debug"),
                    (0.15, "--partition=debug,gpu")),
    ),
    "long-jobs": Profile(
        "three-day jobs have one GPU each on three nodes, so no retest job gets those alone",
        settings=("#NcclCheck MaxDrain=25%",),
        commands=tuple(f"sbatch --job-name=long --nodelist=n{number} --gres=gpu:1 --time=3-0 "
                       "--output=/dev/null --wrap='sleep infinity'" for number in (1, 2, 3)),
        # In place of --nodelist, with which a whole-node job could wait for days.
        placements=((0.1, "--exclude=n4"),),
    ),
    "no-requeue": Profile(
        "JobRequeue=0, and DisableRootJobs without JobUser",
        settings=("JobRequeue=0", "DisableRootJobs=YES"),
        requeues_by_default=False,
    ),
    "job-user": Profile(
        "DisableRootJobs with JobUser, SlurmComments=no, and the Epilog",
        settings=("DisableRootJobs=YES", ADMIN_COMMENT_EPILOG, "#NcclCheck MaxDrain=25%"),
        optional_directives=("JobUser=checker", "SlurmComments=no"),
    ),
    "stepmgr": Profile(
        "PrologFlags=Contain, with enable_stepmgr from Slurm 24.05 on",
        settings=("PrologFlags=Alloc,Contain", "#NcclCheck MaxDrain=25%"),
        versioned_settings=(("24.05", "SlurmctldParameters=enable_stepmgr"),),
    ),
}
