#include "connectors/mysql/events.h"

#include "connectors/mysql/group.h"
#include "connectors/mysql/wire.h"

#include <libdeflate.h>
#include <zstd.h>

#define CHECKSUM_SIZE 4

struct Events {
    Position position;
    Group group;
    uint64_t offset; // of the last event's end
    bool has_checksums, started;
    ZSTD_DCtx *decompressor;
    Buffer payload;
};

Events *events_new(const EventsSettings *settings, Position *position) {
    Events *events = g_new0(Events, 1);
    events->position = *position;
    *position = (Position){0};
    group_init(&events->group, settings);
    return events;
}

void events_free(Events *events) {
    position_clear(&events->position);
    group_clear(&events->group);
    ZSTD_freeDCtx(events->decompressor);
    buffer_clear(&events->payload);
    g_free(events);
}

Position *events_position(Events *events) {
    return &events->position;
}

bool events_started(const Events *events) {
    return events->started;
}

static bool on_rotate(Events *events, Cursor *in, Error **err) {
    Position *position = &events->position;
    uint64_t offset = cursor_le(in, 8);
    g_autofree char *file = bytes_to_string(cursor_rest(in));
    if (g_strcmp0(file, position->file) != 0) {
        if (position->file && !binlog_file_follows(position->file, file))
            return FAIL(err, ERROR_LOG_LOST, "the binlog goes on in %s, a new series", file);
        g_free(position->file);
        position->file = g_steal_pointer(&file);
        position->offset = offset;
        position->created = 0;
    }
    events->offset = offset;
    return true;
}

// It ends in the checksum's kind and the checksum, even where that kind is none.
static bool on_format(Events *events, const Event *event, Error **err) {
    if (cursor_left(&event->body) <= CHECKSUM_SIZE || !events->position.file)
        return FAIL(err, ERROR_FAILED, "the binlog's format description is damaged");
    if (events->position.created && events->position.created != event->timestamp)
        return FAIL(err, ERROR_LOG_LOST, "%s is not the file of that name that the job was reading",
                    events->position.file);
    events->has_checksums = event->body.end[-CHECKSUM_SIZE - 1] == 1;
    events->position.created = event->timestamp;
    events->started = true;
    return true;
}

// Offsets in headers wrap at 4 GiB, which one transaction can take a file past.
static void advance_to(Events *events, uint32_t end) {
    uint32_t step = end - (uint32_t)events->offset;
    if (step <= INT32_MAX)
        events->offset += step;
}

static void on_heartbeat(Events *events, Event *event) {
    if (events->group.open || !events->position.file)
        return;
    if (event->type == EVENT_HEARTBEAT &&
        bytes_equal(cursor_rest(&event->body), bytes_of(events->position.file)))
        advance_to(events, event->end);
    if (!events->position.seeking)
        events->group.settings.sink->idle(events->group.settings.sink);
}

static bool feed_group(Events *events, Event *event, Error **err) {
    if (!group_feed(&events->group, event, err))
        return false;
    return !event->body.overrun ||
           FAIL(err, ERROR_FAILED, "an event of type %d is damaged", event->type);
}

// Passes on each whole event that has been decompressed, and keeps the rest.
static bool feed_payload_events(Events *events, Error **err) {
    Cursor in = cursor_over(buffer_bytes(&events->payload));
    while (cursor_left(&in) >= EVENT_HEADER_SIZE) {
        size_t size = event_read_header((Bytes){in.at, EVENT_HEADER_SIZE}).size;
        if (size < EVENT_HEADER_SIZE || size > MY_LARGEST_PACKET)
            return FAIL(err, ERROR_FAILED, "a compressed transaction is damaged");
        if (size > cursor_left(&in))
            break;
        Event event = event_read_header(cursor_take(&in, size));
        if (!feed_group(events, &event, err))
            return false;
    }
    if (in.at != events->payload.data)
        memmove(events->payload.data, in.at, cursor_left(&in));
    events->payload.size = cursor_left(&in);
    return true;
}

// Fields of type, size and value up to a type of 0; then a whole transaction's events, which are
// decompressed a piece at a time.
static bool on_payload(Events *events, Cursor *in, Error **err) {
    enum { FIELD_COMPRESSION = 2, COMPRESSION_ZSTD = 0 };
    uint64_t compression = COMPRESSION_ZSTD;
    for (uint64_t field; (field = cursor_packed(in));) {
        Cursor value = cursor_over(cursor_packed_bytes(in));
        if (field == FIELD_COMPRESSION)
            compression = cursor_packed(&value);
    }
    if (!events->decompressor)
        events->decompressor = ZSTD_createDCtx();
    ZSTD_inBuffer packed = {in->at, cursor_left(in), 0};
    buffer_reset(&events->payload, MIB);
    for (bool more = true; more;) {
        ZSTD_outBuffer plain = {buffer_reserve(&events->payload, 128 * KIB), 128 * KIB, 0};
        if (compression != COMPRESSION_ZSTD) {
            plain.pos = MIN(plain.size, packed.size - packed.pos);
            memcpy(plain.dst, in->at + packed.pos, plain.pos);
            packed.pos += plain.pos;
        } else if (ZSTD_isError(ZSTD_decompressStream(events->decompressor, &plain, &packed))) {
            return FAIL(err, ERROR_FAILED, "a compressed transaction is damaged");
        }
        events->payload.size += plain.pos;
        more = packed.pos < packed.size || plain.pos == plain.size;
        if (!feed_payload_events(events, err))
            return false;
    }
    return events->payload.size == 0 ||
           FAIL(err, ERROR_FAILED, "a compressed transaction breaks off");
}

static bool strip_checksum(Event *event, Bytes bytes, Error **err) {
    uint32_t stated;
    if (cursor_left(&event->body) >= CHECKSUM_SIZE) {
        event->body.end -= CHECKSUM_SIZE;
        memcpy(&stated, event->body.end, CHECKSUM_SIZE);
        if (stated == libdeflate_crc32(0, bytes.data, bytes.size - CHECKSUM_SIZE))
            return true;
    }
    return FAIL(err, ERROR_RETRY, "an event fails its checksum");
}

static bool on_logged_event(Events *events, Event *event, Error **err) {
    if (event->end && !(event->flags & EVENT_FLAG_ARTIFICIAL))
        advance_to(events, event->end);
    else if (events->group.open) // newer MariaDB leaves the offset out inside a transaction
        events->offset += event->size;
    if (event->type == EVENT_FORMAT)
        return on_format(events, event, err);
    // A request cannot name an offset past 4 GiB, so such a file is read from its start.
    if (!events->group.open) {
        if (events->offset <= events->position.offset)
            return true;
        if (events->offset >= events->position.offset + event->size) // the server skipped some
            events->position.offset = events->offset - event->size;
    }
    return event->type == EVENT_PAYLOAD ? on_payload(events, &event->body, err)
                                        : feed_group(events, event, err);
}

static void settle_position(Events *events) {
    Group *group = &events->group;
    Position *position = &events->position;
    if (group->ended && position->gtids && group->has_gtid)
        gtid_set_add(position->gtids, &group->gtid);
    else if (group->ended && !group->settings.mariadb && !position->seeking)
        g_clear_pointer(&position->gtids, gtid_set_free); // no set can name this transaction
    group->ended = group->has_gtid = false;
    position->offset = MAX(position->offset, events->offset);
}

bool events_feed(Events *events, Bytes bytes, Error **err) {
    Event event = event_read_header(bytes);
    bool handled = !event.body.overrun || FAIL(err, ERROR_RETRY, "an event is cut short");
    if (handled && events->has_checksums && event.type != EVENT_FORMAT)
        handled = strip_checksum(&event, bytes, err);
    if (handled && (event.type == EVENT_HEARTBEAT || event.type == EVENT_HEARTBEAT_V2))
        on_heartbeat(events, &event);
    else if (handled)
        handled = event.type == EVENT_ROTATE ? on_rotate(events, &event.body, err)
                                             : on_logged_event(events, &event, err);
    if (!handled)
        return CONTEXT(err, "after %s:%" G_GUINT64_FORMAT,
                       events->position.file ? events->position.file : "", events->position.offset);
    if (!events->group.open)
        settle_position(events);
    return true;
}
