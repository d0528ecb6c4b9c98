#include "connectors/oracle/position.h"

#include "base/cursor.h"

#include <inttypes.h>

static uint64_t take_number(Cursor *in, unsigned base, uint64_t most) {
    unsigned __int128 value = 0;
    const uint8_t *start = in->at;
    for (; cursor_left(in) && (unsigned)g_ascii_xdigit_value((char)*in->at) < base && value <= most;
         in->at++)
        value = value * base + (unsigned)g_ascii_xdigit_value((char)*in->at);
    if (in->at == start || value > most)
        cursor_fail(in);
    return (uint64_t)value;
}

static bool accept(Cursor *in, const char *text) {
    size_t size = strlen(text);
    return cursor_left(in) >= size && memcmp(in->at, text, size) == 0 && cursor_take(in, size).size;
}

static uint64_t take_after(Cursor *in, const char *label, unsigned base, uint64_t most) {
    if (!accept(in, label))
        cursor_fail(in);
    return take_number(in, base, most);
}

static RedoAddress take_address(Cursor *in) {
    RedoAddress address = take_after(in, "0x", 16, UINT32_MAX);
    address = address << 32 | take_after(in, ".", 16, UINT32_MAX);
    return address << 32 | take_after(in, ".", 16, UINT32_MAX);
}

bool redo_address_parse(Bytes text, RedoAddress *address) {
    Cursor in = cursor_over(text);
    cursor_accept(&in, ' ');
    *address = take_address(&in);
    cursor_accept(&in, ' ');
    return !in.overrun && !cursor_left(&in);
}

void redo_address_format(RedoAddress address, char text[REDO_ADDRESS_SIZE]) {
    g_snprintf(text, REDO_ADDRESS_SIZE, " 0x%06x.%08x.%04x ", (uint32_t)(address >> 64),
               (uint32_t)(address >> 32), (uint32_t)address);
}

static size_t find_mark(const Marks *marks, uint32_t thread) {
    size_t index = 0;
    while (index < marks->count && marks->marks[index].thread != thread)
        index++;
    return index;
}

bool marks_cover(const Marks *marks, const Mark *redo) {
    size_t index = find_mark(marks, redo->thread);
    return index < marks->count && redo->scn <= marks->marks[index].scn &&
           redo->address <= marks->marks[index].address;
}

bool marks_extend(Marks *marks, const Mark *redo) {
    size_t index = find_mark(marks, redo->thread);
    if (index == MOST_THREADS)
        return false;
    Mark *mark = &marks->marks[index];
    if (index == marks->count)
        marks->marks[marks->count++] = *redo;
    mark->scn = MAX(mark->scn, redo->scn);
    mark->address = MAX(mark->address, redo->address);
    return true;
}

char *redo_position_text(const RedoPosition *position) {
    GString *text = g_string_sized_new(128);
    g_string_printf(text, "scn=%" PRIu64 " floor=%" PRIu64 " resetlogs=%" PRIu64, position->from,
                    position->floor, position->incarnation);
    if (position->unproven_until)
        g_string_append_printf(text, " unproven=%" PRIu64, position->unproven_until);
    for (size_t i = 0; i < position->commits.count; i++) {
        const Mark *mark = &position->commits.marks[i];
        char address[REDO_ADDRESS_SIZE];
        redo_address_format(mark->address, address);
        g_string_append_printf(text, " thread%u=%" PRIu64 "@%s", mark->thread, mark->scn,
                               g_strstrip(address));
    }
    return g_string_free(text, false);
}

bool redo_position_parse(const char *text, RedoPosition *position) {
    Cursor in = cursor_over(bytes_of(text));
    position->from = take_after(&in, "scn=", 10, UINT64_MAX);
    position->floor = take_after(&in, " floor=", 10, UINT64_MAX);
    position->incarnation = take_after(&in, " resetlogs=", 10, UINT64_MAX);
    position->unproven_until = accept(&in, " unproven=") ? take_number(&in, 10, UINT64_MAX) : 0;
    position->commits.count = 0;
    while (cursor_left(&in)) {
        Mark mark;
        mark.thread = (uint32_t)take_after(&in, " thread", 10, UINT32_MAX);
        mark.scn = take_after(&in, "=", 10, UINT64_MAX);
        accept(&in, "@");
        mark.address = take_address(&in);
        if (!marks_extend(&position->commits, &mark))
            return false;
    }
    return !in.overrun;
}
