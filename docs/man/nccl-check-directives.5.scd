nccl-check-directives(5)

# NAME

nccl-check-directives - settings and thresholds of nccl-check in slurm.conf

# SYNOPSIS

*#NcclCheck* _Key_=_Value_...

# DESCRIPTION

Directives are comments in slurm.conf or in any file that it includes,
because Slurm refuses keys that it does not know. *##NcclCheck* switches a line
off. Keys may have any letter case. Quote a value that has spaces. A final
backslash continues a directive on the next line, which starts with *#*.

An edit applies from the next check on; configless nodes need *scontrol
reconfigure* first. An invalid directive makes each verdict unknown, so that jobs
start and nothing is drained: run *nccl-check config* after each edit. The check
also needs *PrologFlags=Alloc*.

# SCOPE

Of two lines that apply, the one narrowed by more of these keys wins, and then
the later one. A _RANGE_ is like 8, 3-64 or 3-.

*PartitionName*=_NAME_[,_NAME_]...
	DEFAULT, or no such key, is all partitions.

*NodeCount*=_RANGE_
	The job's nodes.

*GpusPerNode*=_RANGE_
	For thresholds only: the job's GPUs on a node. Without it, a threshold other than
	rail, all_rails or nvlink applies only to jobs that have all GPUs of each
	node.

*GpuModel*=_WORDS_
	For thresholds only: whole words of the name that nvidia-smi prints.

# THRESHOLDS

*Test*=_NAME_
	node (allreduce inside a node), rail (one GPU with the same GPU of another
	node), all_rails (the same with all GPUs together), nvlink (the same over
	multi-node NVLink), allreduce, alltoall, all_gather, reduce_scatter or
	broadcast.

*MinBusBW*=_GBPS_
	The minimum bus bandwidth that passes, in GB/s as nccl-tests prints it. 0
	removes a less specific threshold of the same size.

*Size*=_SIZE_
	1K to 16G, in powers of 1024. By default, the test's largest size.

# SETTINGS

A _TIME_ is in seconds, or ends in s, m, h or d. Defaults are in parentheses.

*Prolog*=off|quick|full
	Check every GPU job, whether it requests a check or not (off).

*Epilog*=off|failed|always
	Check each node's own GPUs after a job (off).

*Action*=drain|report
	report is a dry run: it drains no node, and requeues or cancels only jobs
	that requested a check (drain if the partition has a threshold, else report).

*AllowOff*=yes|no
	Honour *--nccl-check=off* (no).

*Baseline*=yes|no
	Also compare each node with its own history (yes).

*Tolerance*=_PERCENT_
	How far a result may fall under the node's baseline or, where no threshold
	applies, under the median of its peers (15%).

*Timeout*=_TIME_
	How long a check may take, from 5 seconds to an hour (60).

*MaxDrain*=_COUNT_|_PERCENT_
	The maximum number of drained or quarantined nodes in the partition. A percentage
	above 0 allows at least one (10%).

*MaxAge*=_TIME_
	Skip a check that the job did not request, if its GPUs have passed within
	this time (0).

*StateDir*=_DIRECTORY_
	Reports and history, best on shared storage (/var/lib/nccl-check).

*MetricsDir*=_DIRECTORY_
	Where each node writes nccl-check.prom, for node_exporter's textfile
	collector.

*OnDrain*=_PROGRAM_
	Run as root for each drain, for at most a minute, with the node, the cause
	and the report's path. It must belong to root, and only root may write it.

*JobAccount*=_ACCOUNT_
	The account of retest jobs, and of the jobs of *scan*, *calibrate*,
	*recheck* and *doctor* (Slurm's default).

*JobQOS*=_QOS_
	Their QOS (Slurm's default).

*JobUser*=_USER_
	Their owner (root). This user's jobs are trusted as root's are.

*SlurmComments*=yes|no
	Write the job's AdminComment and the node's Comment (yes).

*Env*=_NAME_=_VALUE_
	A variable for the check, which does not see the job's. In the value, %n is
	the node's name, %g the GPU's index and %% a percent sign. Repeatable.

*EnvFile*=_FILE_
	Read such variables, one a line, from a file on each node that only its
	owner may write. Repeatable.

# EXAMPLE

```
PrologFlags=Alloc
#NcclCheck Env=LD_LIBRARY_PATH=/opt/nccl/lib
#NcclCheck PartitionName=h100 Prolog=quick Epilog=failed
#NcclCheck PartitionName=h100 Test=rail Size=256M MinBusBW=42
```

# SEE ALSO

*nccl-check*(1), *nccl-check-options*(7), *slurm.conf*(5)
