/* Which directories may hold CUDA's JIT cache. */
#include <sys/stat.h>
#include <unistd.h>

#include "runner/protocol/jit_cache.h"
#include "t/unit/lib/support.h"

static void assert_setting(const char *path, const char *expected)
{
    AUTO_FREE char *setting = format_jit_cache_setting(path);
    assert_string_equal(setting, expected);
}

static void create_own_directory(const char *path)
{
    create_jit_cache_directory(path, &(struct user_credentials){geteuid(), getegid()});
}

TEST(a_created_directory_is_used)
{
    assert_setting("cache", "CUDA_CACHE_DISABLE=1");
    create_own_directory("cache");
    assert_setting("cache", "CUDA_CACHE_PATH=cache");
}

TEST(a_directory_that_others_can_write_is_not_used)
{
    create_own_directory("shared");
    assert_int_equal(chmod("shared", 0770), 0);
    assert_setting("shared", "CUDA_CACHE_DISABLE=1");
}

TEST(a_link_is_not_used)
{
    create_own_directory("target");
    assert_int_equal(symlink("target", "link"), 0);
    create_own_directory("link");
    assert_setting("link", "CUDA_CACHE_DISABLE=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_created_directory_is_used),
        cmocka_unit_test(a_directory_that_others_can_write_is_not_used),
        cmocka_unit_test(a_link_is_not_used),
    };
    return RUN_TESTS(tests);
}
