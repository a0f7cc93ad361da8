/* Reads slurm.conf and its includes as Slurm does (slurm_conf_reader.c), and answers queries about
 * Slurm's own settings (slurm_conf.c). directives.h interprets the #NcclCheck directives. */
#pragma once

#include "common/string_list.h"
#include "policy/config/lexer.h"

enum {
    SLURM_CONF_MAX_BYTES = 32 << 20, /* of all files together */
    SLURM_CONF_MAX_LINE_BYTES = 1 << 20,
    SLURM_CONF_MAX_INCLUDE_DEPTH = 16,
    SLURM_CONF_MAX_FILE_COUNT = 4096,
    SLURM_CONF_MAX_PAIRS_PER_LINE = 256, /* of Slurm's own lines; the rest is ignored */
    SLURM_CONF_MAX_ERROR_COUNT = 50,
    DIRECTIVE_MAX_BYTES = 8192,
    DIRECTIVE_MAX_COUNT = 10000,
};

/* One #NcclCheck line with its continuation lines. */
struct directive {
    char *location; /* "FILE:LINE" */
    struct key_value *pairs;
    int pair_count;
    bool has_syntax_error; /* `pairs` ends before the error, which is in slurm_conf.errors */
};

struct slurm_conf {
    struct directive *directives;
    int directive_count;
    struct strings partitions;  /* their names */
    struct key_value *settings; /* Slurm's own, except those of NodeName and PartitionName lines */
    int setting_count;
    struct strings node_lines; /* unparsed NodeName lines, because few callers need them */
    struct strings errors;     /* each "LOCATION: CAUSE" on one line */
};

/* Reads the file at `path` and its includes into `conf`, which it overwrites. It continues after
 * errors, and lists them in `conf->errors`. The caller frees `conf` with slurm_conf_free(). */
void slurm_conf_read(struct slurm_conf *conf, const char *path);

/* Frees all that `conf` owns, and zeroes it. */
void slurm_conf_free(struct slurm_conf *conf);

/* Adds "LOCATION: MESSAGE" to `conf->errors`, unless it has SLURM_CONF_MAX_ERROR_COUNT already. */
void slurm_conf_add_error(struct slurm_conf *conf, const char *location, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Returns the last value of `key`, one of Slurm's own keys, or "". `conf` owns the text. */
const char *slurm_conf_get_setting(const struct slurm_conf *conf, const char *key);

/* Returns the seconds that Slurm allows a prolog or an epilog, or 0 for no limit. `specific_key` is
 * "PrologTimeout" or "EpilogTimeout", which in newer releases override PrologEpilogTimeout. */
int slurm_conf_get_script_timeout(const struct slurm_conf *conf, const char *specific_key);

/* Returns the seconds after which slurmctld considers a batch job lost, if it is still in its
 * prolog when its node next registers. */
int slurm_conf_get_batch_start_timeout(const struct slurm_conf *conf);

/* Returns the seconds for which a step can be launched once it has been created. */
int slurm_conf_get_credential_lifetime(const struct slurm_conf *conf);

/* Returns true if the value of `key`, a list of flags such as PrologFlags, contains the text `flag`
 * in any letter case. */
bool slurm_conf_has_flag(const struct slurm_conf *conf, const char *key, const char *flag);

/* Returns true if GresTypes has "gpu". */
bool slurm_conf_has_gpu_gres(const struct slurm_conf *conf);

/* Calls `visit` for each NodeName line, with its host list, its value of `key` and `context`. If
 * the line lacks `key`, the value is that of the preceding NodeName=DEFAULT, or "". */
void slurm_conf_visit_nodes(const struct slurm_conf *conf, const char *key,
                            void (*visit)(const char *hostlist, const char *value, void *context),
                            void *context);

/* Fails unless PrologFlags makes Slurm start the prolog on all nodes of a job at the same time. */
[[nodiscard]] bool slurm_conf_validate_prolog_flags(const struct slurm_conf *conf,
                                                    struct error *error);

/* Returns $SLURM_CONF, or else the path that Slurm's own commands would read. Do not free it. */
const char *slurm_conf_get_default_path(void);
