#include "support.h"

#include "connectors/mysql/position.h"

#define ORIGIN "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define ORIGIN_BYTES "3e11fa4771ca11e19e33c80aa9429562"

static const char *text_of(const GtidSet *set) {
    Buffer out = {0};
    gtid_set_put_text(set, &out);
    return drain(&out);
}

static const char *normalised(const char *text, bool mariadb) {
    g_autoptr(GtidSet) set = gtid_set_parse(text, mariadb);
    return set ? text_of(set) : "refused";
}

TEST(gtid_set_behaves_as_a_bitmap) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GtidSet) set = gtid_set_parse("", false);
    Gtid gtid = {0};
    memcpy(gtid.origin.uuid, unhex(ORIGIN_BYTES).data, 16);
    bool model[102] = {0};
    for (int step = 0; step < 400; step++) {
        gtid.number = 1 + g_rand_int(random) % 100;
        model[gtid.number] = true;
        gtid_set_add(set, &gtid);
        Buffer expected = {0};
        buffer_put_text(&expected, ORIGIN);
        for (int n = 1; n <= 100; n++) {
            if (model[n] && !(model[n - 1] && model[n + 1]))
                buffer_printf(&expected, "%c%d", model[n - 1] ? '-' : ':', n);
        }
        assert_string_equal(text_of(set), drain(&expected));
    }
}

TEST(gtid_text_is_merged_and_sorted) {
    assert_string_equal(normalised(ORIGIN ":9:1-2:4-5,\n" ORIGIN ":2-7", false), ORIGIN ":1-7:9");
    assert_string_equal(normalised(ORIGIN ":Tag:3," ORIGIN ":1", false),
                        ORIGIN ":1," ORIGIN ":tag:3");
    assert_string_equal(normalised("7-1-5,0-2-18446744073709551615", true),
                        "0-2-18446744073709551615,7-1-5");
    static const char *const wrong[] = {ORIGIN, ORIGIN ":5-3", ORIGIN ":",      "x:1",
                                        "0-1",  "0-1-2-3",     "4294967296-1-1"};
    EACH(text, wrong) {
        assert_string_equal(normalised(*text, false), "refused");
        assert_string_equal(normalised(*text, true), "refused");
    }
}

TEST(mariadb_keeps_the_last_gtid_of_each_domain) {
    g_autoptr(GtidSet) set = gtid_set_parse("0-1-9,2-1-4", true);
    gtid_set_add(set, &(Gtid){.domain = 0, .server = 5, .number = 3});
    gtid_set_add(set, &(Gtid){.domain = 1, .server = 5, .number = 1});
    assert_string_equal(text_of(set), "0-5-3,1-5-1,2-1-4");
}

TEST(a_set_covers_another_only_with_all_its_transactions) {
#define ORIGIN "3e11fa47-71ca-11e1-9e33-c80aa9429562"
    static const struct {
        const char *set, *other;
        bool covers;
    } cases[] = {
        {ORIGIN ":1-9", ORIGIN ":1-3:9", true},
        {ORIGIN ":1-9", "", true},
        {ORIGIN ":1-9", ORIGIN ":10", false},
        {ORIGIN ":2-9", ORIGIN ":1-3", false},
        {ORIGIN ":1-4:6-9", ORIGIN ":1-9", false},
        {ORIGIN ":1-9", ORIGIN ":tag:1", false},
        {"0-2-9,1-1-1", "0-1-9", true},
        {"0-2-8", "0-1-9", false},
        {"0-2-9", "1-1-1", false},
    };
    EACH(c, cases) {
        bool mariadb = !strchr(c->set, ':');
        g_autoptr(GtidSet) set = gtid_set_parse(c->set, mariadb);
        g_autoptr(GtidSet) other = gtid_set_parse(c->other, mariadb);
        assert_int_equal(gtid_set_covers(set, other), c->covers);
    }
}

TEST(binary_gtid_intervals_exclude_their_end) {
    static const char *const cases[][2] = {
        {"", "0000000000000000"},
        {ORIGIN ":1-5",
         "0100000000000000" ORIGIN_BYTES "0100000000000000 0100000000000000 0600000000000000"},
        {ORIGIN ":ab:2", "0101000000000001" ORIGIN_BYTES
                         "046162 0100000000000000 0200000000000000 0300000000000000"}};
    EACH(c, cases) {
        g_autoptr(GtidSet) set = gtid_set_parse((*c)[0], false);
        g_auto(Buffer) out = {0};
        gtid_set_put_binary(set, &out);
        assert_string_equal(hex(buffer_bytes(&out)), hex(unhex((*c)[1])));
    }
}

TEST(positions_read_back_as_written) {
    static const char *const right[] = {
        "binlog.000003:4", "my%20log.000001:5000000000 server=7 created=12 gtid=0-1-2 seeking",
        "gtid="};
    static const char *const wrong[] = {"",         "binlog.000003", "binlog.000003:3",
                                        "binlog:4", "a.1:4 b.1:4",   "a.1:4 seeking",
                                        "gtid=x"};
    EACH(text, right) {
        g_auto(Position) position = {0};
        assert_true(position_parse(*text, true, &position));
        assert_string_equal(keep(position_text(&position)), *text);
    }
    EACH(text, wrong) {
        g_auto(Position) position = {0};
        assert_false(position_parse(*text, true, &position));
    }
}

TEST(files_are_ordered_by_number_past_a_million) {
    Position position = {"a.b.1000000", 500};
    assert_true(position_reached(&position, "a.b.999999:9000 server=1"));
    assert_true(position_reached(&position, "a.b.1000000:500"));
    assert_false(position_reached(&position, "a.b.1000000:501"));
    assert_false(position_reached(&position, "a.b.1000001:4"));
    assert_true(binlog_file_follows("a.999999", "a.1000000"));
    assert_false(binlog_file_follows("a.000002", "a.000001"));
    assert_false(binlog_file_follows("a.000001", "ab.000002"));
}

static bool position_reads(G_GNUC_UNUSED const void *context, Bytes text) {
    g_auto(Position) position = {0};
    return position_parse(keep(bytes_to_string(text)), false, &position);
}

TEST(damaged_positions_fail_cleanly) {
    assert_survives_damage(bytes_of("a%20b.000001:4 server=1 gtid=" ORIGIN ":1-5:tag:7"),
                           position_reads, NULL);
}
