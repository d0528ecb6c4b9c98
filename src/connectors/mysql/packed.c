#include "connectors/mysql/packed.h"

#include "connectors/mysql/wire.h"

#include <libdeflate.h>

const uint8_t decimal_group_sizes[DECIMAL_GROUP_DIGITS + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

static size_t digits_size(unsigned digits) {
    return digits / DECIMAL_GROUP_DIGITS * 4 + decimal_group_sizes[digits % DECIMAL_GROUP_DIGITS];
}

size_t packed_decimal_size(unsigned precision, unsigned scale) {
    return digits_size(precision - scale) + digits_size(scale);
}

Wide packed_decimal_read(Cursor *in, unsigned precision, unsigned scale) {
    bool negative = cursor_left(in) && *in->at < 0x80;
    Wide value = {0};
    unsigned whole = precision - scale;
    for (unsigned done = 0; done < precision;) {
        unsigned digits = done == 0 && whole % DECIMAL_GROUP_DIGITS
                              ? whole % DECIMAL_GROUP_DIGITS
                              : MIN(precision - done, DECIMAL_GROUP_DIGITS);
        uint64_t top = UINT64_C(1) << (8 * decimal_group_sizes[digits] - 1);
        uint64_t group = cursor_be(in, decimal_group_sizes[digits]) ^ (done ? 0 : top);
        group ^= negative ? 2 * top - 1 : 0;
        wide_multiply_add(&value, (uint64_t)powers_of_ten[digits], group);
        done += digits;
    }
    if (negative)
        wide_negate(&value);
    return value;
}

bool packed_inflate(Bytes packed, Buffer *plain) {
    enum { COMPRESSED = 0x80, NO_ZLIB_WRAPPER = 0x08, SIZE_BYTES = 0x07 };
    Cursor in = cursor_over(packed);
    uint8_t header = cursor_byte(&in);
    uint64_t size = cursor_be(&in, header & SIZE_BYTES);
    Bytes body = cursor_rest(&in);
    if (in.overrun || (header & 0xf0) != COMPRESSED || size > MY_LARGEST_PACKET)
        return false;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    enum libdeflate_result result =
        (header & NO_ZLIB_WRAPPER ? libdeflate_deflate_decompress : libdeflate_zlib_decompress)(
            inflater, body.data, body.size, buffer_extend(plain, size), size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS;
}
