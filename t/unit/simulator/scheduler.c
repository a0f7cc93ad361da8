/* The Slurm model on which the figures of busy clusters depend. */
#include "t/simulator/scheduler.h"
#include "t/unit/lib/support.h"

enum { HOST_COUNT = 4, HOUR_SECONDS = 3600, RETEST_SECONDS = 240 };

struct test_site {
    struct cluster cluster;
    struct scheduler scheduler;
};

static void test_site_free(struct test_site *site)
{
    scheduler_free(&site->scheduler);
    cluster_free(&site->cluster);
}

/* n3 runs a job for an hour, and the other hosts are idle. */
static void test_site_init(struct test_site *site)
{
    site->cluster.gpus_per_node = 2;
    for (int host = 0; host < HOST_COUNT; host++)
        cluster_add_host(&site->cluster, xformat("n%d", host + 1), UNKNOWN_SWITCH);
    site->scheduler = create_scheduler(&site->cluster);
    struct simulated_job *job = scheduler_submit_job(&site->scheduler, (int[]){2}, 1, HOUR_SECONDS);
    scheduler_start_jobs(&site->scheduler);
    job->state = SIMULATED_JOB_RUNNING;
    job->event_seconds = HOUR_SECONDS;
}

/* Submits a retest job of n1 with n2 and n3. */
static struct simulated_job *submit_retest_job(struct scheduler *scheduler)
{
    struct simulated_job *job =
        scheduler_submit_job(scheduler, (int[]){0, 1, 2}, 3, RETEST_SECONDS);
    job->retest.suspect = xstrdup("n1");
    return job;
}

TEST(retest_job_waits_for_its_peer_and_only_short_jobs_take_its_hosts)
{
    CLEANUP(test_site_free) struct test_site site = {};
    test_site_init(&site);
    struct scheduler *scheduler = &site.scheduler;
    struct simulated_job *long_job = scheduler_submit_job(scheduler, nullptr, 2, 2 * HOUR_SECONDS);
    struct simulated_job *short_job =
        scheduler_submit_job(scheduler, nullptr, 2, HOUR_SECONDS / 2.0);
    struct simulated_job *retest_job = submit_retest_job(scheduler);
    scheduler_start_jobs(scheduler);
    assert_false(has_job_allocation(retest_job));
    assert_false(has_job_allocation(long_job));
    assert_true(has_job_allocation(short_job));

    for (struct simulated_job *job;
         !has_job_allocation(retest_job) && scheduler_wait_for_event(scheduler, &job);) {
        scheduler_end_job(scheduler, job);
        scheduler_start_jobs(scheduler);
    }
    assert_int_equal((int)retest_job->start_seconds, HOUR_SECONDS);
}

TEST(retest_job_is_planned_in_the_gap_before_another_jobs_start)
{
    CLEANUP(test_site_free) struct test_site site = {};
    test_site_init(&site);
    struct scheduler *scheduler = &site.scheduler;
    scheduler_submit_job(scheduler, (int[]){1}, 1, HOUR_SECONDS / 2.0);
    scheduler_start_jobs(scheduler);
    submit_retest_job(scheduler);
    scheduler_submit_job(scheduler, (int[]){0, 1, 3}, 3, RETEST_SECONDS)->retest.suspect =
        xstrdup("n4");
    scheduler_start_jobs(scheduler);
    assert_int_equal((int)scheduler->hosts[3].planned_from_seconds, HOUR_SECONDS / 2);
}

TEST(background_job_withholds_no_host)
{
    CLEANUP(test_site_free) struct test_site site = {};
    test_site_init(&site);
    submit_retest_job(&site.scheduler)->is_background = true;
    struct simulated_job *job = scheduler_submit_job(&site.scheduler, nullptr, 3, 2 * HOUR_SECONDS);
    scheduler_start_jobs(&site.scheduler);
    assert_true(has_job_allocation(job));
}

TEST(quarantine_ends_two_minutes_after_its_job_has_missed_its_deadline)
{
    CLEANUP(test_site_free) struct test_site site = {};
    test_site_init(&site);
    scheduler_quarantine_host(&site.scheduler, 0, HOUR_SECONDS);
    submit_retest_job(&site.scheduler)->deadline_seconds = RETEST_SECONDS + 290;
    struct simulated_job *job = scheduler_submit_job(&site.scheduler, nullptr, 3, RETEST_SECONDS);
    for (struct simulated_job *due_job;
         !has_job_allocation(job) && scheduler_wait_for_event(&site.scheduler, &due_job);)
        scheduler_start_jobs(&site.scheduler);
    assert_int_equal((int)job->start_seconds, 300 + 120);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retest_job_waits_for_its_peer_and_only_short_jobs_take_its_hosts),
        cmocka_unit_test(retest_job_is_planned_in_the_gap_before_another_jobs_start),
        cmocka_unit_test(background_job_withholds_no_host),
        cmocka_unit_test(quarantine_ends_two_minutes_after_its_job_has_missed_its_deadline),
    };
    return RUN_TESTS(tests);
}
