/* Helpers for all unit tests. */
#include "t/unit/lib/support.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char scratch_directory[] = P_tmpdir "/nccl-check-unit.XXXXXX";

int enter_scratch_directory(void **)
{
    umask(S_IWGRP | S_IWOTH);
    return mkdtemp(scratch_directory) ? chdir(scratch_directory) : -1;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

int remove_scratch_directory(void **)
{
    enum { MAX_OPEN_DIRECTORY_COUNT = 8 };
    return nftw(scratch_directory, remove_entry, MAX_OPEN_DIRECTORY_COUNT, FTW_DEPTH | FTW_PHYS);
}

void assert_contains(const char *text, const char *substring)
{
    if (!text || !strstr(text, substring))
        fail_msg("\"%s\" does not contain \"%s\"", text ? text : "(null)", substring);
}

void assert_strings(const struct strings *list, const char *expected)
{
    AUTO_FREE char *joined = strings_join(list, "|");
    assert_string_equal(joined, expected);
}

void write_bytes(const char *path, const char *bytes, size_t size)
{
    remove(path); /* truncating makes some file systems wait for the disk */
    FILE *file = fopen(path, "we");
    if (!file) {
        fail_msg("cannot create %s", path);
        return;
    }
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void write_file(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

char *repeat_text(const char *text, size_t count)
{
    char *result = xcalloc(strlen(text) * count + 1, 1);
    for (char *end = result; count > 0; count--)
        end = stpcpy(end, text);
    return result;
}

struct slurm_conf load_conf_lines(const char *lines)
{
    AUTO_FREE char *text =
        xformat("%s\nPartitionName=gpu Nodes=n[1-8]\nPartitionName=debug\n", lines);
    write_file("slurm.conf", text);
    struct slurm_conf conf;
    config_load(&conf, "slurm.conf");
    return conf;
}

struct settings resolve_conf_lines(const char *lines, const char *partition, int node_count)
{
    CLEANUP(slurm_conf_free) struct slurm_conf conf = load_conf_lines(lines);
    assert_strings(&conf.errors, "");
    return config_resolve_settings(&conf, partition, node_count);
}
