#include "connectors/clickhouse/frame.h"

#include "connectors/clickhouse/checksum.h"

#include <lz4.h>
#include <zstd.h>

// A frame: checksum of the rest, method byte, uint32 size from the method on, uint32 plain size.
#define HEADER_SIZE 9
#define PLAIN_PER_FRAME MIB
#define LARGEST_FRAME (1024 * MIB)
enum { METHOD_NONE = 0x02, METHOD_LZ4 = 0x82, METHOD_ZSTD = 0x90 };

static void put_frame(Buffer *out, Bytes plain, ChCompress method) {
    size_t room = MAX(ZSTD_compressBound(plain.size), (size_t)LZ4_compressBound((int)plain.size));
    uint8_t *checksum = buffer_reserve(out, sizeof(ChChecksum) + HEADER_SIZE + room);
    uint8_t *header = checksum + sizeof(ChChecksum), *body = header + HEADER_SIZE;
    size_t packed = method == CH_COMPRESS_ZSTD
                        ? ZSTD_compress(body, room, plain.data, plain.size, 1)
                        : (size_t)LZ4_compress_default((const char *)plain.data, (char *)body,
                                                       (int)plain.size, (int)room);
    g_assert(packed > 0 && packed <= room);
    header[0] = method == CH_COMPRESS_ZSTD ? METHOD_ZSTD : METHOD_LZ4;
    uint32_t sizes[] = {(uint32_t)(HEADER_SIZE + packed), (uint32_t)plain.size};
    memcpy(header + 1, sizes, sizeof sizes);
    ChChecksum sum = ch_checksum((Bytes){header, HEADER_SIZE + packed});
    memcpy(checksum, &sum, sizeof sum);
    out->size += sizeof sum + HEADER_SIZE + packed;
}

void ch_frames_put(Buffer *out, Bytes plain, ChCompress method) {
    for (size_t done = 0; done < plain.size; done += PLAIN_PER_FRAME)
        put_frame(out, (Bytes){plain.data + done, MIN(plain.size - done, PLAIN_PER_FRAME)}, method);
}

static bool unpack(uint8_t method, Bytes body, uint8_t *out, size_t size) {
    if (method == METHOD_LZ4)
        return LZ4_decompress_safe((const char *)body.data, (char *)out, (int)body.size,
                                   (int)size) == (int)size;
    if (method == METHOD_ZSTD)
        return ZSTD_decompress(out, size, body.data, body.size) == size;
    return method == METHOD_NONE && body.size == size && memcpy(out, body.data, size);
}

bool ch_frame_read(Cursor *in, Buffer *plain, Error **err) {
    ChChecksum stated = {.low = cursor_le(in, 8)};
    stated.high = cursor_le(in, 8);
    const uint8_t *header = in->at;
    uint8_t method = cursor_byte(in);
    size_t frame_size = cursor_le(in, 4), plain_size = cursor_le(in, 4);
    if (in->overrun)
        return true;
    if (frame_size < HEADER_SIZE || frame_size > LARGEST_FRAME || plain_size > LARGEST_FRAME)
        return FAIL(err, ERROR_RETRY, "a compressed frame has an impossible size");
    Bytes body = cursor_take(in, frame_size - HEADER_SIZE);
    if (in->overrun)
        return true;
    ChChecksum actual = ch_checksum((Bytes){header, frame_size});
    if (actual.low != stated.low || actual.high != stated.high ||
        !unpack(method, body, buffer_reserve(plain, plain_size), plain_size))
        return FAIL(err, ERROR_RETRY, "a compressed frame arrived damaged");
    plain->size += plain_size;
    return true;
}
