#include "support.h"

#include "base/cursor.h"
#include "base/spool.h"
#include "base/text.h"

TEST(cursor_reads_each_width_in_both_byte_orders) {
    Bytes bytes = unhex("01 02 03 04 05 06 07 88 99");
    uint64_t little = 0, big = 0;
    for (size_t width = 1; width <= 8; width++) {
        little |= (uint64_t)bytes.data[width - 1] << 8 * (width - 1);
        big = big << 8 | bytes.data[width - 1];
        Cursor roomy = cursor_over(bytes), tight = cursor_over((Bytes){bytes.data, width});
        assert_int_equal(cursor_le(&roomy, width), little);
        assert_int_equal(cursor_be(&tight, width), big);
        assert_false(roomy.overrun || tight.overrun);
    }
    assert_int_equal(sign_extend(0x800000, 3), -8388608);
    assert_int_equal(sign_extend(0x7fffff, 3), 8388607);
}

TEST(cursor_stays_failed_after_an_overrun) {
    Cursor in = cursor_over(unhex("010203"));
    assert_int_equal(cursor_le(&in, 4), 0);
    assert_int_equal(cursor_byte(&in), 0);
    assert_true(in.overrun);
    in = cursor_over(unhex("010203"));
    assert_int_equal(cursor_take(&in, UINT64_MAX).size, 0);
    assert_true(in.overrun);
}

TEST(varints_are_leb128) {
    static const struct {
        uint64_t value;
        const char *bytes;
    } cases[] = {{0, "00"},
                 {127, "7f"},
                 {128, "8001"},
                 {624485, "e58e26"},
                 {UINT64_MAX, "ffffffffffffffffff01"}};
    EACH(c, cases) {
        g_auto(Buffer) out = {0};
        buffer_put_varint(&out, c->value);
        assert_string_equal(hex(buffer_bytes(&out)), c->bytes);
        Cursor in = cursor_over(unhex(c->bytes));
        assert_int_equal(cursor_varint(&in), c->value);
    }
    Cursor endless = cursor_over(unhex("8080808080808080808001"));
    cursor_varint(&endless);
    assert_true(endless.overrun);
}

TEST(spool_behaves_as_a_plain_array) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Spool) spool = spool_new(200);
    g_autoptr(GByteArray) model = g_byte_array_new();
    Error *err = NULL;
    for (int step = 0; step < 5000; step++) {
        uint32_t action = g_rand_int(random) % 20, size = g_rand_int(random) % 300;
        uint32_t at = g_rand_int(random) % (model->len + 1);
        if (action < 8) {
            uint8_t data[300];
            for (size_t i = 0; i < size; i++)
                data[i] = (uint8_t)g_rand_int(random);
            assert_true(spool_append(spool, (Bytes){data, size}, &err));
            g_byte_array_append(model, data, size);
        } else if (action == 8) {
            spool_truncate(spool, size % 4 ? at : 0);
            g_byte_array_set_size(model, size % 4 ? at : 0);
        } else if (action == 9) {
            assert_true(spool_evict(spool, &err));
            assert_int_equal(spool_memory(spool), 0);
        } else if (model->len) {
            Bytes got;
            size = MIN(size, model->len - at);
            assert_true(
                spool_read(spool, at, size, action % 2 ? model->len : at + size, &got, &err));
            assert_true(bytes_equal(got, (Bytes){model->data + at, size}));
        }
        assert_int_equal(spool_size(spool), model->len);
    }
}

TEST(spool_without_its_folder_names_the_remedy) {
    g_autofree char *usual = g_strdup(g_getenv("TMPDIR"));
    g_setenv("TMPDIR", "/no/such/folder", true);
    g_autoptr(Spool) spool = spool_new(2);
    Error *err = NULL;
    bool appended = spool_append(spool, bytes_of("too long"), &err);
    g_setenv("TMPDIR", usual ? usual : "", true);
    assert_false(appended);
    assert_error(&err, ERROR_RESTART, "Set TMPDIR");
}

TEST(slips_get_a_suggestion_and_strangers_none) {
    const char *const words[] = {"tables", "target", "as", NULL};
    assert_string_equal(text_closest("tabels", words), "tables");
    assert_string_equal(text_closest("TARGT", words), "target");
    assert_null(text_closest("xy", words));
    assert_null(text_closest("password", words));
    assert_true(text_same_word("Ünï", "üNÏ"));
    assert_false(text_same_word("uni", "ünï"));
}

TEST(numbers_are_written_for_people) {
    assert_string_equal(keep(text_count(999)), "999");
    assert_string_equal(keep(text_count(100000)), "100,000");
    assert_string_equal(keep(text_count(UINT64_MAX)), "18,446,744,073,709,551,615");
    assert_string_equal(keep(text_duration(0.5)), "0.5 s");
    assert_string_equal(keep(text_duration(200)), "3 min 20 s");
    assert_string_equal(keep(text_duration(7260)), "2 h 1 min");
    char text[FLOAT_TEXT_SIZE];
    text_from_double(text, -2.2250738585072014e-308, false);
    assert_string_equal(text, "-2.2250738585072014e-308");
    text_from_float(text, 0.1F);
    assert_string_equal(text, "0.1");
}
