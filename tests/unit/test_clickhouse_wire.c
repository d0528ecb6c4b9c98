#include "support.h"

#include "connectors/clickhouse/block.h"
#include "connectors/clickhouse/checksum.h"
#include "connectors/clickhouse/frame.h"
#include "connectors/clickhouse/syntax.h"

// The server's reply to SELECT toString(number) a, toNullable(toUInt16(number)) n,
// repeat('x', number) b FROM numbers(2).
#define BLOCK                                                                                      \
    "0302 0161 06537472696e67 0130 0131 016e 104e756c6c61626c652855496e74313629 0000 0000 0100 "   \
    "0162 06537472696e67 00 0178"

static Bytes digests(void) {
    Buffer out = {0};
    for (int i = 0; i < 20; i++)
        buffer_put_text(
            &out, keep(g_compute_checksum_for_string(G_CHECKSUM_SHA256, format("%d", i), -1)));
    return unhex(drain(&out));
}

// Their sizes reach each of CityHash's branches.
TEST(frames_from_a_real_server_check_and_unpack) {
    static const size_t sizes[] = {1,   5,   6,   14,  15,  22,  40,  70,
                                   117, 118, 133, 134, 135, 200, 300, 600};
    const Bytes *frame = captured("clickhouse.frames");
    EACH(size, sizes) {
        ChChecksum sum = ch_checksum((Bytes){frame->data + sizeof sum, frame->size - sizeof sum});
        assert_memory_equal(&sum, frame->data, sizeof sum);
        Cursor in = cursor_over(*frame++);
        g_auto(Buffer) plain = {0};
        Error *err = NULL;
        assert_true(ch_frame_read(&in, &plain, &err));
        assert_true(bytes_equal(buffer_bytes(&plain), (Bytes){digests().data, *size}));
    }
}

TEST(large_data_goes_in_several_frames_and_comes_back) {
    g_auto(Buffer) plain = {0};
    for (Bytes piece = digests(); plain.size < 2 * MIB;)
        buffer_append(&plain, piece.data, piece.size);
    for (ChCompress method = CH_COMPRESS_LZ4; method <= CH_COMPRESS_ZSTD; method++) {
        g_auto(Buffer) packed = {0};
        g_auto(Buffer) back = {0};
        ch_frames_put(&packed, buffer_bytes(&plain), method);
        assert_int_equal(packed.data[16], method == CH_COMPRESS_LZ4 ? 0x82 : 0x90);
        Error *err = NULL;
        int frames = 0;
        for (Cursor in = cursor_over(buffer_bytes(&packed)); cursor_left(&in); frames++)
            assert_true(ch_frame_read(&in, &back, &err));
        assert_int_equal(frames, 3);
        assert_true(bytes_equal(buffer_bytes(&back), buffer_bytes(&plain)));
    }
}

static bool frame_reads(const void *original, Bytes bytes) {
    Cursor in = cursor_over(bytes);
    g_auto(Buffer) plain = {0};
    Error *err = NULL;
    if (!ch_frame_read(&in, &plain, &err)) {
        assert_int_equal(bytes.size, ((const Bytes *)original)->size); // a cut is no error
        assert_error(&err, ERROR_RETRY, "frame");
        return false;
    }
    assert_true(in.overrun || bytes_equal(bytes, *(const Bytes *)original));
    return !in.overrun;
}

TEST(no_damaged_frame_is_accepted) {
    const Bytes *frame = &captured("clickhouse.frames")[7];
    assert_int_equal(assert_survives_damage(*frame, frame_reads, frame), 0);
}

static bool read_rows(Cursor *in, ChBlock *block, ChRows *rows, Error **err) {
    return ch_block_scan(in, block, err) && (in->overrun || ch_rows_add(rows, block, err));
}

TEST(block_cut_at_any_length_waits_for_the_rest) {
    g_auto(ChBlock) scanned = {0};
    Bytes block = unhex(BLOCK);
    g_auto(ChRows) rows = {0};
    Error *err = NULL;
    for (size_t size = 0; size <= block.size; size++) {
        Cursor in = cursor_over((Bytes){block.data, size});
        assert_true(read_rows(&in, &scanned, &rows, &err));
        assert_int_equal(in.overrun, size < block.size);
        assert_int_equal(rows.count, in.overrun ? 0 : 2);
    }
    assert_string_equal(ch_rows_get(&rows, 0, 0), "0");
    assert_string_equal(ch_rows_get(&rows, 1, 0), "1");
    assert_string_equal(ch_rows_get(&rows, 1, 2), "x");
    Cursor narrower = cursor_over(unhex("0101 0161 06537472696e67 0130"));
    assert_false(read_rows(&narrower, &scanned, &rows, &err));
    assert_error(&err, ERROR_RETRY, "differ");
}

static bool block_reads(G_GNUC_UNUSED const void *context, Bytes bytes) {
    Cursor in = cursor_over(bytes);
    g_auto(ChRows) rows = {0};
    g_autoptr(Error) err = NULL;
    g_auto(ChBlock) scanned = {0};
    return read_rows(&in, &scanned, &rows, &err) && !in.overrun;
}

TEST(damaged_blocks_fail_cleanly) {
    assert_int_equal(assert_survives_damage(unhex(BLOCK), block_reads, NULL), 0);
}

TEST(quoted_names_and_strings_stay_one_list_item) {
    static const char *const texts[] = {"", "a'b", "a`b", "back\\", "), (", "new\nline"};
    EACH(text, texts) {
        Buffer sql = {0};
        ch_put_name(&sql, *text);
        buffer_put_text(&sql, ", f(1, 2), ");
        ch_put_string(&sql, *text);
        g_auto(GStrv) items = ch_split_list(drain(&sql), NULL);
        assert_int_equal(g_strv_length(items), 3);
        assert_string_equal(keep(ch_unquote(items[0])), *text);
        assert_string_equal(keep(ch_unquote(items[2])), *text);
    }
}
