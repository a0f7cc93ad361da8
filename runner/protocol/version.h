/* What the gates, the PMIx servers and the runners of one check must agree on. */
#pragma once

/* Increment it with any change to the messages between gates or between runners, or to the
 * operations that workers run together. Workers that disagree on those would hang, and their nodes
 * would be flagged. */
enum { PROTOCOL_VERSION = 3 };

/* The PMIx info key by which a runner declares the communication pattern of a fence, and its two
 * values. nccl-check-pmix then transfers only the data that the pattern needs. Other PMIx servers
 * ignore the key, and deliver all data to all ranks. */
#define FENCE_PATTERN_KEY "nccl-check.pattern"
#define FENCE_GATHER "gather"
#define FENCE_BROADCAST "broadcast"

/* The rank of the gate and the runner on the job's first node. */
enum { LEADER_RANK = 0 };
