#include "support.h"

#include "job/job_file.h"
#include "model/target.h"

#include <glib/gstdio.h>

#define ENDPOINTS "source: mysql://u@a/shop\ntarget: clickhouse://b/shop\n"

static Job *parse(const char *text, Error **err) {
    return job_file_parse(bytes_of(text), "job.yaml", err);
}

TEST(awkward_passwords_arrive_whole_and_are_never_shown) {
    static const char *const cases[][2] = {{"p@ss", "p@ss"},
                                           {"a/b?c#d:e", "a/b?c#d:e"},
                                           {"%40%2f", "@/"},
                                           {"100%", "100%"},
                                           {"%00", "%00"},
                                           {"", ""},
                                           {"$${X}", "${X}"},
                                           {"é ü", "é ü"},
                                           {"${UNIT_SECRET}", "%41@/?a=b&${X}"}};
    g_setenv("UNIT_SECRET", "%41@/?a=b&${X}", true);
    EACH(c, cases) {
        Error *err = NULL;
        g_autoptr(Endpoint) endpoint =
            url_parse(format("mysql://me:%s@db:3307/shop", (*c)[0]), NULL, &err);
        assert_non_null(endpoint);
        assert_string_equal(endpoint->password, (*c)[1]);
        assert_string_equal(endpoint->display, "mysql://me@db:3307/shop");
    }
}

TEST(urls_take_several_hosts_and_references) {
    static const char *const cases[][2] = {
        {" MySQL://a,[::1]:9,b:65535/my%20db/ ", "mysql://a,[::1]:9,b:65535/my db"},
        {"clickhouse://h?secure=true", "clickhouse://h"},
        {"${UNIT_URL}/shop", "mysql://me@h/shop"},
        {"mysql://${UNIT_LOGIN}@h", "mysql://me@h"}};
    g_setenv("UNIT_URL", "mysql://me:pw@h", true);
    g_setenv("UNIT_LOGIN", "me:pw", true);
    EACH(c, cases) {
        Error *err = NULL;
        g_autoptr(Endpoint) endpoint = url_parse((*c)[0], NULL, &err);
        assert_non_null(endpoint);
        assert_string_equal(endpoint->display, (*c)[1]);
    }
}

TEST(bad_urls_are_explained_without_the_password) {
    static const char *const cases[][2] = {
        {"mysq://u:hunter2@h", "Did you mean mysql://?"},
        {"u:hunter2@h", "not a URL"},
        {"mysql://u:hunter2", "port"},
        {"mysql://u:hunter2@h:65536", "port"},
        {"mysql://u:hunter2@/db", "host"},
        {"mysql://u:1?x=hunter2@h", "unknown option"},
        {"mysql://u:${hunter2!}@h", "${NAME}"},
        {"mysql://u:${UNIT_UNSET}@h", "UNIT_UNSET is not set"},
        {"clickhouse://u:hunter2@h?secur=1", "Did you mean 'secure'?"},
        {"clickhouse://u:1?secure=hunter2@h", "percent-encode"}};
    EACH(c, cases) {
        Error *err = NULL;
        g_autoptr(Endpoint) endpoint = url_parse((*c)[0], NULL, &err);
        if (endpoint)
            fail_msg("%s is taken for %s", (*c)[0], endpoint->display);
        const char *text = keep(error_text(err));
        assert_error(&err, ERROR_CONFIG, (*c)[1]);
        if (strstr(text, "hunter2"))
            fail_msg("%s shows its password: %s", (*c)[0], text);
    }
}

TEST(patterns_match_whole_names) {
    static const struct {
        const char *pattern, *table;
        bool matches;
    } cases[] = {{"orders", "ORDERS", true},
                 {"orders", "orders2", false},
                 {"orders", "orders\n", false},
                 {"ord*", "orders", true},
                 {"t?", "té", true},
                 {"t?", "t", false},
                 {"a.b", "axb", false},
                 {"a+(b)", "a+(b)", true},
                 {"shop*", "orders", false},
                 {"shop.*", "orders", true},
                 {"other.orders", "orders", false},
                 {"/a|b/", "ab", false},
                 {"/t_\\d+/", "t_12", true},
                 {"/shop\\.t.*/", "t1", true},
                 {"*", "\xff", false}};
    Error *err = NULL;
    EACH(c, cases) {
        Pattern *pattern = pattern_new(c->pattern, &err);
        if (pattern_matches(pattern, &(TableName){"shop", (char *)c->table}) != c->matches)
            fail_msg("%s against %s", c->pattern, c->table);
        pattern_free(pattern);
    }
    assert_null(pattern_new("/(/", &err));
    assert_error(&err, ERROR_CONFIG, "not a regular expression");
}

TEST(named_entries_beat_patterns_and_inherit_later_defaults) {
    Error *err = NULL;
    g_autoptr(Job) job =
        parse(ENDPOINTS "tables:\n- '*'\n- name: tmp_kept\n  as: '{schema}_{table}'\n"
                        "  key: [a, b]\nexclude: tmp_*\nunfit: null\n",
              &err);
    assert_non_null(job);
    TableName name = {"shop", "tmp_kept"};
    const TableEntry *entry = job_select(job, &name, true);
    assert_string_equal(entry->place, "job.yaml:5");
    assert_string_equal(keep(job_target_name(job, entry, &name)), "shop_tmp_kept");
    assert_string_equal(keep(g_strjoinv(",", entry->options.key)), "a,b");
    assert_int_equal(entry->options.unfit, UNFIT_NULL);
    assert_non_null(job_select(job, &(TableName){"shop", "orders"}, false));
    assert_null(job_select(job, &(TableName){"shop", "a_view"}, true));
    assert_null(job_select(job, &(TableName){"shop", "tmp_other"}, false));
}

TEST(mistakes_give_file_line_and_remedy) {
    static const char *const cases[][3] = {
        {"", "job.yaml:1", "empty"},
        {"source: mysql://a\n", "job.yaml:1", "no target"},
        {"source: mysql://a\ntarget: oracle://b/c\n", "job.yaml:2", "swapped"},
        {ENDPOINTS "tabels: [a]\n", "job.yaml:3", "Did you mean 'tables'?"},
        {ENDPOINTS "threads: 1\nThreads: 2\n", "job.yaml:4", "twice"},
        {ENDPOINTS "tables:\n- a\n- a\n", "job.yaml:5", "twice"},
        {ENDPOINTS "tables:\n\t- a\n", "job.yaml:4", "tabs"},
        {ENDPOINTS "tables: []\n", "job.yaml:3", "empty"},
        {ENDPOINTS "tables: &loop [*loop]\n", "job.yaml:3", "name: value"},
        {ENDPOINTS "as: '{tabel}'\n", "job.yaml:3", "placeholder"},
        {ENDPOINTS "name: caf\xe9 \n", "job.yaml:3", "UTF-8"},
        {ENDPOINTS "name: \"a\\0b\"\n", "job.yaml:3", "no usable value"},
        {ENDPOINTS "---\na: b\n", "job.yaml:4", "second job"},
        {ENDPOINTS "key: [[[[[[[[a]]]]]]]]\n", "job.yaml:3", "limit of 8"}};
    EACH(c, cases) {
        Error *err = NULL;
        assert_null(parse((*c)[0], &err));
        assert_contains(err->message, (*c)[1]);
        assert_error(&err, ERROR_CONFIG, (*c)[2]);
    }
}

TEST(files_from_windows_load_up_to_the_size_limit) {
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    const char *path = format("%s/job.yaml", folder), *secret = format("%s/secret", folder);
    g_autoptr(GString) text = g_string_new(
        "\xef\xbb\xbfsource: mysql://u:${file:secret}@a/shop\r\ntarget: clickhouse://b\r\n#");
    g_string_append(text, keep(g_strnfill(JOB_FILE_LARGEST + 1 - text->len, 'x')));
    assert_true(g_file_set_contents(secret, "\xef\xbb\xbfp@ss \r\n", -1, NULL));
    Error *err = NULL;
    assert_true(g_file_set_contents(path, text->str, JOB_FILE_LARGEST, NULL));
    g_autoptr(Job) job = job_file_load(path, &err);
    assert_true(g_file_set_contents(path, text->str, JOB_FILE_LARGEST + 1, NULL));
    g_autoptr(Job) too_large = job_file_load(path, &err);
    g_remove(path);
    g_remove(secret);
    g_rmdir(folder);
    assert_non_null(job);
    assert_string_equal(job->source->password, "p@ss ");
    assert_string_equal(job->source->database, "shop");
    assert_null(too_large);
    assert_error(&err, ERROR_CONFIG, "job.yaml");
}

static bool loads(G_GNUC_UNUSED const void *context, Bytes text) {
    Error *err = NULL;
    g_autoptr(Job) job = job_file_parse(text, "job.yaml", &err);
    if (!job)
        assert_error(&err, ERROR_CONFIG, "job.yaml:");
    return job != NULL;
}

TEST(damaged_job_files_fail_with_a_place) {
    assert_survives_damage(
        bytes_of(ENDPOINTS "memory: 8MB\ntables:\n- /a.*/\n- {name: b, types: {c: String}}\n"),
        loads, NULL);
}
