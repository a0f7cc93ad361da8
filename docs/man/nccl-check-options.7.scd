nccl-check-options(7)

# NAME

nccl-check-options - GPU health check options of srun, sbatch and salloc

# SYNOPSIS

*srun*|*sbatch*|*salloc* *--nccl-check*[=quick|full|off] ...

# DESCRIPTION

A job is checked as it is allocated, on its own GPUs and with the site's NCCL
settings. Any of these options requests a check, also in an *#SBATCH* line. The
result goes to the standard error of srun or salloc, or to the top of a batch
job's output.

Inside an allocation, *srun --nccl-check* checks its step's nodes first, with
your NCCL settings. That can stop the step, and never drains a node.

# OPTIONS

*--nccl-check*[=quick|full|off]
	*quick*, the default, takes seconds. *full* adds small sizes, more
	collectives and more peers. A job cannot have less than the partition's
	*Prolog* unless the partition has *AllowOff=yes*.

*--nccl-check-min-busbw*=_GBPS_
	Your own threshold for allreduce at its largest size, in GB/s. Missing it
	cancels the job, and flags no node.

*--nccl-check-on-fail*=auto|requeue|cancel|warn
	Under *auto*, the default, when the check flags a node of the
	job, a batch job is requeued, and an interactive one is cancelled. If the node
	stays in service and the job cannot be requeued away from it, the job starts
	with a warning, unless data was wrong. *requeue* and
	*cancel* do that on any failure, and *warn* starts the job. None changes what
	happens to nodes.

*--nccl-check-spares*=_N_
	A batch job releases up to _N_ flagged nodes, and starts on the rest, which
	its *SLURM_* variables then describe. If its batch host is flagged, it is
	requeued.

*--nccl-check-report*=_FILE_
	Write the JSON report, with your rights, on the job's first node. A relative
	name starts at the job's working directory.

# ENVIRONMENT

*NCCL_CHECK_VERDICT*
	Set for the tasks of a checked job: pass, fail, unknown or skipped.

# EXAMPLE

```
sbatch -N5 --gpus-per-node=8 --nccl-check --nccl-check-spares=1 train.sh
```

# SEE ALSO

*nccl-check*(1), *nccl-check-directives*(5), *srun*(1), *sbatch*(1), *salloc*(1)
