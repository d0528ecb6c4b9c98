#include "connectors/oracle/position.h"

#include "base/cursor.h"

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

ALWAYS_INLINE void put_after(Buffer *out, const char *label, uint64_t value, unsigned base,
                             size_t width) {
    buffer_put_text(out, label);
    buffer_put_number(out, value, base, width);
}

static void put_address(Buffer *out, const char *label, RedoAddress address) {
    put_after(out, label, (uint32_t)(address >> 64), 16, 6);
    put_after(out, ".", (uint32_t)(address >> 32), 16, 8);
    put_after(out, ".", (uint32_t)address, 16, 4);
}

void redo_address_format(RedoAddress address, char text[REDO_ADDRESS_SIZE]) {
    g_auto(Buffer) spelled = {0};
    put_address(&spelled, " 0x", address);
    buffer_put_byte(&spelled, ' ');
    g_strlcpy(text, buffer_string(&spelled), REDO_ADDRESS_SIZE);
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

// Each transaction asks for one.
char *redo_position_text(const RedoPosition *position) {
    Buffer text = {0};
    buffer_reserve(&text, 128);
    put_after(&text, "scn=", position->from, 10, 1);
    put_after(&text, " floor=", position->floor, 10, 1);
    put_after(&text, " resetlogs=", position->incarnation, 10, 1);
    if (position->unproven_until)
        put_after(&text, " unproven=", position->unproven_until, 10, 1);
    for (size_t i = 0; i < position->commits.count; i++) {
        const Mark *mark = &position->commits.marks[i];
        put_after(&text, " thread", mark->thread, 10, 1);
        put_after(&text, "=", mark->scn, 10, 1);
        put_address(&text, "@0x", mark->address);
    }
    return (char *)buffer_string(&text);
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
