#include "connectors/clickhouse/checksum.h"

// The algorithm is Geoff Pike's and Jyrki Alakuijala's. Its constants and steps have no reasons
// of their own here: the server computes the same, and compares.
static const uint64_t prime[] = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f,
                                 0xc949d7c7509e6557};

typedef ChChecksum Pair;

typedef struct {
    uint64_t x, y, z;
    Pair v, w;
} Lanes;

static uint64_t word(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static uint64_t half_word(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static uint64_t rotate(uint64_t value, unsigned bits) {
    return value >> bits | value << (64 - bits);
}

static uint64_t fold(uint64_t value) {
    return value ^ value >> 47;
}

static uint64_t mix(uint64_t first, uint64_t second) {
    const uint64_t factor = 0x9ddfea08eb382d69;
    return fold((second ^ fold((first ^ second) * factor)) * factor) * factor;
}

static uint64_t hash_up_to_16(const uint8_t *at, size_t size) {
    if (size > 8) {
        uint64_t last = word(at + size - 8);
        return mix(word(at), rotate(last + size, (unsigned)size)) ^ last;
    }
    if (size >= 4)
        return mix(size + 8 * half_word(at), half_word(at + size - 4));
    if (size == 0)
        return prime[2];
    uint64_t front = at[0] + 256U * at[size / 2], back = size + (size_t)4 * at[size - 1];
    return fold(front * prime[2] ^ back * prime[3]) * prime[2];
}

static Pair hash_under_128(const uint8_t *at, size_t size, Pair seed) {
    Pair other;
    if (size <= 16) {
        seed.low = fold(seed.low * prime[1]) * prime[1];
        other.low = seed.high * prime[1] + hash_up_to_16(at, size);
        other.high = fold(seed.low + (size >= 8 ? word(at) : other.low));
    } else {
        other.low = mix(word(at + size - 8) + prime[1], seed.low);
        other.high = mix(seed.high + size, other.low + word(at + size - 16));
        seed.low += other.high;
        Pair *halves[] = {&seed, &other};
        for (size_t i = 0; i < (size - 1) / 16 * 2; i++) {
            Pair *half = halves[i % 2];
            half->low = (half->low ^ fold(word(at + 8 * i) * prime[1]) * prime[1]) * prime[1];
            half->high ^= half->low;
        }
    }
    uint64_t first = mix(seed.low, other.low), second = mix(other.high, seed.high);
    return (Pair){first ^ second, mix(second, first)};
}

static inline Pair absorb_32(const uint8_t *at, uint64_t low, uint64_t high) {
    uint64_t start = low + word(at), sum = start + word(at + 8) + word(at + 16);
    uint64_t last = word(at + 24);
    return (Pair){sum + last, rotate(high + start + last, 21) + rotate(sum, 44) + start};
}

static inline Lanes absorb_64(const uint8_t *at, Lanes in) {
    uint64_t x = rotate(in.x + in.y + in.v.low + word(at + 16), 37) * prime[1] ^ in.w.high;
    uint64_t y = rotate(in.y + in.v.high + word(at + 48), 42) * prime[1] ^ in.v.low;
    uint64_t z = rotate(in.z ^ in.w.low, 33);
    return (Lanes){z, y, x, absorb_32(at, in.v.high * prime[1], x + in.w.low),
                   absorb_32(at + 32, z + in.w.high, y)};
}

static Pair hash_long(const uint8_t *at, size_t size, Pair seed) {
    Lanes s = {.x = seed.low, .y = seed.high, .z = size * prime[1]};
    s.v.low = rotate(s.y ^ prime[1], 49) * prime[1] + word(at);
    s.v.high = rotate(s.v.low, 42) * prime[1] + word(at + 8);
    s.w =
        (Pair){rotate(s.y + s.z, 35) * prime[1] + s.x, rotate(s.x + word(at + 88), 53) * prime[1]};
    size_t whole = size - size % 128;
    for (size_t offset = 0; offset < whole; offset += 64)
        s = absorb_64(at + offset, s);

    s.y += rotate(s.w.low, 37) * prime[0] + s.z;
    s.x += rotate(s.v.low + s.z, 49) * prime[0];
    for (size_t end = size; end > whole; end -= 32) {
        s.y = rotate(s.y - s.x, 42) * prime[0] + s.v.high;
        s.w.low += word(at + end - 16);
        s.x = rotate(s.x, 49) * prime[0] + s.w.low;
        s.w.low += s.v.low;
        s.v = absorb_32(at + end - 32, s.v.low, s.v.high);
    }
    uint64_t x = mix(s.x, s.v.low), y = mix(s.y, s.w.low);
    return (Pair){mix(x + s.v.high, s.w.high) + y, mix(x + s.w.high, y + s.v.high)};
}

ChChecksum ch_checksum(Bytes bytes) {
    const uint8_t *at = bytes.data;
    if (bytes.size < 16)
        return hash_under_128(
            at, 0, (Pair){word(at) ^ bytes.size * prime[0], word(at + bytes.size - 8) ^ prime[1]});
    Pair seed = {word(at) ^ prime[3], word(at + 8)};
    size_t rest = bytes.size - 16;
    return rest < 128 ? hash_under_128(at + 16, rest, seed) : hash_long(at + 16, rest, seed);
}
