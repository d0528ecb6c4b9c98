// What the unit tests share, main() included.
#pragma once

#include "base/error.h"
#include "model/batch.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

// A test registers itself, so that none can be left off a list.
#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void) {                               \
        test_register(#name, name);                                                                \
    }                                                                                              \
    static void name(G_GNUC_UNUSED void **state)
void test_register(const char *name, CMUnitTestFunction function);

#define EACH(item, array)                                                                          \
    for (__typeof__ (&(array)[0])(item) = (array); (item) < (array) + G_N_ELEMENTS(array); (item)++)

// What these return is freed when the program ends.
void *keep(void *allocated);
#define format(...) ((const char *)keep(g_strdup_printf(__VA_ARGS__)))
// Spaces are ignored.
Bytes unhex(const char *digits);
const char *hex(Bytes bytes);
// A file under data/. The list ends with an empty item.
const Bytes *captured(const char *file);
// The lines of a file of public data. The test is skipped where that folder is absent.
char **shared_lines(const char *file);
// Also clears the buffer.
const char *drain(Buffer *buffer);
// "+1|a; -2|NULL". The marks = + < > - stand for each Op in order; ? is an absent cell.
const char *batch_text(const Batch *batch);

// The reverse of batch_text, for any type but durations and UUIDs.
void batch_add_text(Batch *batch, const char *rows);
// A table of "id", which is its key, and "v".
Schema *keyed_schema(Type value_type);

#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)
// Checks the kind, and a part of the message or hint. Clears the error.
void assert_error(Error **err, ErrorKind kind, const char *part);

// Gives the decoder `valid`, which it must accept, then every truncation and seeded damage, each
// in an allocation of its exact size so that ASan sees any overrun. It must refuse some.
// Returns how many of the truncations it accepted.
typedef bool Accepts(const void *context, Bytes input);
size_t assert_survives_damage(Bytes valid, Accepts *accepts, const void *context);
