/* Extracts symptoms, the network and the NICs from NCCL's INFO log. The log's format is not stable,
 * so a line that is absent or reworded only leaves a fact unknown, and is never an error. */
#pragma once

#include "common/string_list.h"
#include "policy/model/init_timings.h"
#include "policy/model/symptom.h"

/* The facts from the lines parsed so far. It starts zeroed. */
struct nccl_log {
    symptom_set symptoms;
    struct init_timings init_timings; /* of the last communicator; callers may clear it */
    char *network; /* "IB", "Socket", or a plugin's name; null until NCCL has chosen one */
    /* Indexed by NCCL's device number. The names of fused NICs are joined by "+". All names
     * are those of sysfs. */
    struct strings devices;
    struct strings physical_nics; /* the individual NICs that NCCL may use */
    struct strings used_nics; /* the `devices` that it connected through; callers may clear it */
    char *failed_nic;         /* the first with a completion error or a port error, or null */
    char *hca_filter;         /* the value of NCCL_IB_HCA, or null */
};

/* Adds the facts in `line`, which has no line terminator, to `log`. */
void nccl_log_parse_line(struct nccl_log *log, const char *line);

/* Adds the facts in `text`, any number of complete lines, to `log`. */
void nccl_log_parse_text(struct nccl_log *log, const char *text);

/* Returns true if the NCCL_IB_HCA in `log` excludes the device `nic_name`. */
bool is_nic_excluded(const struct nccl_log *log, const char *nic_name);

/* Frees what `log` owns, and zeroes it. */
void nccl_log_free(struct nccl_log *log);
