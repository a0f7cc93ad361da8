nccl-check(1)

# NAME

nccl-check - administer the NCCL health check for Slurm GPU clusters

# SYNOPSIS

*nccl-check* _command_ [_option_]...

# DESCRIPTION

Before a job starts, the gate runs a short NCCL sweep across the allocation,
compares the bandwidth with thresholds in slurm.conf, and drains faulty nodes.
This command sets the gate up, explains its verdicts, and resumes nodes.

# OPTIONS

*-h*, *--help*
	Print the usage, or after a command that command's.

*-V*, *--version*
	Print the version.

*--json*
	After any command: print JSON.

# COMMANDS

## doctor [-p PARTITION]

Examine the installation on this machine and slurm.conf, and say how to fix
them. Exits with 1 if it finds an error.

*-p*, *--partition*=_PARTITION_
	As root: also examine each idle node of the partition, and run a check
	there as a dry run.

## config [-f FILE] [-p PARTITION]

Validate the directives, and print what applies to each partition and what has no
threshold. Needs no running Slurm.

*-f*, *--file*=_FILE_
	Read this slurm.conf.

*-p*, *--partition*=_PARTITION_
	Show this partition only.

## calibrate -p PARTITION

As root: measure the partition's idle nodes, report and exclude outliers,
and print directives to paste into slurm.conf. Drains nothing. Exits with 1
if it refuses to set thresholds, and with 3 if nothing could be measured.

*-p*, *--partition*=_PARTITION_
	The partition.

*--max-nodes*=_N_
	Use at most _N_ nodes of each hardware type (64).

*--size*=_SIZE_
	Measure at this size. By default it is as the links allow.

## scan [-p PARTITION] [quick|full]

As root: check the idle nodes as a job's check would, with the same thresholds,
drains and guards.

*-p*, *--partition*=_PARTITION_
	Scan this one, and not each that has a threshold or a *Prolog*.

## recheck [NODES]

As root: test the nodes that nccl-check has drained or quarantined, in a
reservation, and resume those that pass. _NODES_ is a host list, by default all such
nodes. A node that someone else has drained is never touched. Exits with 1 if a
node stays out of service.

*--force*
	Also test a flapping node, which has been resumed twice within a week.

*--wait*=_TIME_
	How long each test may wait for two peers (5m).

## show JOBID[.ATTEMPT]|NODE|FILE

Print one report: of a job's latest attempt, the latest that flags a node, or
a file (*-* for standard input). Exits as the report's verdict says, or with 2
if there is none.

*-f*, *--file*=_FILE_
	Find *StateDir* in this slurm.conf.

*-p*, *--partition*=_PARTITION_
	Look only in this partition's *StateDir*.

*--html*
	Print one self-contained HTML page.

## history [NODE]

Print a node's measurements, baselines and degradations, or the status of all nodes.
Exits with 2 if there is no such history, and with 3 if some files could not be
read.

*-f*, *--file*=_FILE_; *-p*, *--partition*=_PARTITION_; *--html*
	As for *show*.

## run [quick|full]

Under *srun --mpi=pmix --ntasks-per-node=1*: check the step's GPUs. Needs no
MPI, and drains nothing.

*--collective*=_NAME_
	Instead, time allreduce, alltoall, all_gather, reduce_scatter, broadcast or
	sendrecv, and print nccl-tests' table. The other options shape this sweep.

*-b*, *--minbytes*=_SIZE_; *-e*, *--maxbytes*=_SIZE_
	The first and the last size (32M).

*-f*, *--stepfactor*=_N_; *-i*, *--stepbytes*=_SIZE_
	Multiply the size by _N_, or else add _SIZE_ to it (1M).

*-n*, *--iters*=_N_
	Timed operations at each size (20).

*-w*, *--warmup_iters*=_N_
	Operations before those (1).

## judge LOG

Compare the output of nccl-tests with the thresholds, and explain NCCL's messages.
_LOG_ may be *-* for standard input. Needs no Slurm and no GPU.

*-f*, *--file*=_FILE_
	Read the thresholds from this slurm.conf.

*-p*, *--partition*=_PARTITION_
	Take this partition's thresholds.

*--collective*=_NAME_
	The collective of runs that do not name theirs.

# EXIT STATUS

0 pass or valid, 1 fail, 2 invalid usage or input, 3 unknown. *scan*, *calibrate*
and *recheck* also exit with 2 when Slurm refuses or stalls one of their jobs.

# ENVIRONMENT

*SLURM_CONF*
	The slurm.conf to read, in place of the installed one or the configless
	cache.

# FILES

_/etc/slurm/plugstack.conf.d/nccl-check.conf_
	Loads the plugin, where a package has installed it. With *gate=script* on
	the plugin's line, the site's own Prolog starts *nccl-check-gate*.

_/var/lib/nccl-check_
	Reports and history, unless *StateDir* says otherwise.

_nccl-check-recheck.timer_, _nccl-check-scan.timer_
	Run *recheck* hourly and *scan* every six hours. Enable them on one machine.

# SEE ALSO

*nccl-check-directives*(5), *nccl-check-options*(7), *spank*(8)
