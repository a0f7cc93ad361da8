"""Generates the users' jobs. The same seed gives the same submissions."""
from dataclasses import dataclass, field

from shell import WORK_DIRECTORY

GPUS_PER_NODE = 2
LAUNCHER_WEIGHTS = {"sbatch": 76, "array": 8, "wait": 6, "srun": 6, "salloc": 4}
# (node count, GPUs on each node); a job with all GPUs of its nodes is exclusive.
SHAPE_WEIGHTS = {(1, 1): 52, (1, 2): 14, (2, 1): 16, (2, 2): 8, (3, 1): 6, (3, 2): 3, (4, 1): 1}


@dataclass
class Submission:
    name: str
    launcher: str
    node_count: int
    seconds: float
    task_count: int = 1
    options: list = field(default_factory=list)
    can_requeue: bool = False
    has_on_fail: bool = False
    # The name of the submission that this one depends on, and the dependency's type.
    parent: str = ""
    dependency_type: str = ""
    # The remaining fields are set at run time. job_id stays 0 unless sbatch returns at once.
    job_id: int = 0
    submit_time: float = 0
    exit_time: float = 0
    exit_status: int | None = None

    @property
    def is_batch(self):
        return self.launcher not in ("srun", "salloc")

    @property
    def is_blocking(self):
        """Whether the launcher waits for the job, and exits with the job's status."""
        return self.launcher in ("wait", "srun", "salloc")

    def build_command(self, parent_job_id):
        options = [f"--job-name={self.name}", f"--nodes={self.node_count}", "--ntasks-per-node=1",
                   *self.options]
        if parent_job_id:
            options.append(f"--dependency={self.dependency_type}:{parent_job_id}")
        program = [f"{WORK_DIRECTORY}/job", "srun" if self.launcher == "srun" else "script",
                   str(self.seconds)]
        if not self.is_batch:
            return [self.launcher, *options, *program]
        if self.launcher == "array":
            options += [f"--array=1-{self.task_count}", f"--output=output/{self.name}.%a"]
        else:
            options.append(f"--output=output/{self.name}.0")
        return ["sbatch", "--parsable", *["--wait"] * self.is_blocking, *options, *program]


def choose_weighted(random, weights):
    return random.choices(list(weights), list(weights.values()))[0]


def add_requeue_options(random, profile, submission):
    if not submission.is_batch:
        return
    submission.can_requeue = profile.requeues_by_default
    if random.random() < (0.5 if submission.launcher in ("array", "wait") else 0.25):
        submission.can_requeue = not submission.can_requeue
        submission.options.append("--requeue" if submission.can_requeue else "--no-requeue")


def add_placement_options(random, profile, submission, node_count):
    if profile.preemptable_options and random.random() < (0.5 if submission.node_count > 1 else 1):
        submission.options.append(profile.preemptable_options[not submission.can_requeue])
    weights = {option: probability for probability, option in profile.placements}
    option = choose_weighted(random, weights | {"": 1 - sum(weights.values())})
    if option and submission.node_count <= 2:
        submission.options.append(option)
    elif not profile.placements and submission.launcher == "sbatch" and random.random() < 0.04:
        submission.options.append(f"--nodelist=n{random.randint(1, node_count)}")


def add_check_options(random, submission):
    value = random.random()
    if submission.is_batch and submission.node_count >= 3 and value < 0.5:
        submission.options.append("--nccl-check-spares=1")
    elif value > 0.97:
        submission.has_on_fail = True
        submission.options.append("--nccl-check-on-fail=cancel")


def add_dependency(random, submission, earlier_submissions):
    parents = [other for other in earlier_submissions[-8:] if not other.is_blocking]
    if parents and submission.launcher == "sbatch" and random.random() < 0.08:
        submission.parent = random.choice(parents).name
        submission.dependency_type = random.choice(("afterok", "afterany"))


def generate_submissions(random, profile, job_count, node_count):
    """Returns submissions of job_count jobs in all, where each array task is a job."""
    submissions = []
    while job_count > 0:
        launcher = choose_weighted(random, LAUNCHER_WEIGHTS)
        # sbatch --wait polls at up to 32 s, so a late one would prolong the run.
        if launcher == "wait" and job_count < 30:
            launcher = "sbatch"
        job_nodes, gpu_count = choose_weighted(random, SHAPE_WEIGHTS)
        submission = Submission(f"s{len(submissions) + 1}", launcher, job_nodes,
                                round(random.uniform(0.3, 2.2), 2))
        if launcher == "array":
            submission.node_count = min(job_nodes, 2)
            submission.task_count = min(random.randint(2, 5), job_count)
        submission.options += [f"--gres=gpu:{gpu_count}", f"--time={random.choice((1, 1, 2, 5))}"]
        if gpu_count == GPUS_PER_NODE:
            submission.options.append("--exclusive")
        if not submission.is_blocking:
            submission.options.append("--nice=100")
        add_requeue_options(random, profile, submission)
        add_placement_options(random, profile, submission, node_count)
        add_check_options(random, submission)
        add_dependency(random, submission, submissions)
        submissions.append(submission)
        job_count -= submission.task_count
    return submissions
