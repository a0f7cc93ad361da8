/* Which sockets are those of another job's steps. */
#include "t/unit/lib/support.h"

#include "runner/protocol/contention.h"

enum { OWN_JOB_ID = 12 };

static bool is_foreign_step(const char *path)
{
    AUTO_FREE char *table =
        xformat("Num       RefCount Protocol Flags    Type St Inode Path\n"
                "00000000a8238097: 00000003 00000000 00000000 0001 03  1275\n"
                "00000000253d2228: 00000002 00000000 00010000 0001 01  1274 %s\n",
                path);
    return has_foreign_step_socket(table, OWN_JOB_ID, "n1");
}

TEST(step_of_another_job_is_found)
{
    assert_true(is_foreign_step("/var/spool/slurmd/n1_13.0"));
    assert_true(is_foreign_step("/var/spool/slurmd/n1_123.4294967291"));
}

TEST(own_steps_and_other_sockets_are_ignored)
{
    assert_false(is_foreign_step("/var/spool/slurmd/n1_12.4294967292"));
    assert_false(is_foreign_step("/var/spool/slurmd/n11_13.0"));
    assert_false(is_foreign_step("/var/spool/slurmd/n1_2_13.0"));
    assert_false(is_foreign_step("/run/nccl-check/13/gate.0"));
    assert_false(is_foreign_step("/run/n1_13.sock"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(step_of_another_job_is_found),
        cmocka_unit_test(own_steps_and_other_sockets_are_ignored),
    };
    return RUN_TESTS(tests);
}
