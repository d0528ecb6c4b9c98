// ClickHouse's native TCP protocol.
#include "connectors/clickhouse/transport.h"

// The first revision with settings as text. A server uses every feature that the announced
// revision allows, and later ones add only what would have to be skipped.
#define REVISION 54429
#define CLIENT_NAME "Tailrace"

enum { CLIENT_HELLO = 0, CLIENT_QUERY = 1, CLIENT_DATA = 2 };
enum {
    SERVER_HELLO = 0,
    SERVER_DATA = 1,
    SERVER_EXCEPTION = 2,
    SERVER_PROGRESS = 3,
    SERVER_END = 5,
    SERVER_PROFILE = 6,
    SERVER_TOTALS = 7,
    SERVER_EXTREMES = 8,
    SERVER_LOG = 10,
    SERVER_COLUMNS = 11,
    NO_PACKET = -1,
};

// Before each block: field 1, not an overflow block; field 2, no bucket; end of fields.
static const uint8_t block_info[] = {1, 0, 2, 0xff, 0xff, 0xff, 0xff, 0};
static const uint8_t empty_block[] = {0, 0};

typedef struct {
    ChLink base;
    Socket *socket;
    ChCompress compress;
    bool framed;    // this statement's blocks are compressed
    bool inserting; // the server waits for more blocks
    Buffer out, plain;
    size_t unpacked; // the bytes of the pending packet's frames that `plain` has
    ChBlock block;
} NativeLink;

static bool read_plain_block(NativeLink *link, Cursor *in, Error **err) {
    cursor_take(in, sizeof block_info);
    return ch_block_scan(in, &link->block, err);
}

// Nothing says how many frames a block takes, so it is tried after each.
static bool read_framed_block(NativeLink *link, Cursor *in, Error **err) {
    if (link->unpacked == 0)
        buffer_reset(&link->plain, CH_USUAL_BLOCK);
    const uint8_t *first = cursor_take(in, link->unpacked).data;
    for (Cursor plain = {.overrun = true}; plain.overrun;) {
        if (!ch_frame_read(in, &link->plain, err))
            return false;
        if (in->overrun)
            return true;
        link->unpacked = (size_t)(in->at - first);
        plain = cursor_over(buffer_bytes(&link->plain));
        if (!read_plain_block(link, &plain, err))
            return false;
    }
    link->unpacked = 0;
    return true;
}

// Skips fields by a pattern of their kinds: s for a string, v for a varint, b for a byte.
static void skip_fields(Cursor *in, const char *kinds) {
    for (; *kinds; kinds++) {
        if (*kinds == 's')
            ch_wire_string(in);
        else if (*kinds == 'v')
            cursor_varint(in);
        else
            cursor_byte(in);
    }
}

static bool read_exception(Cursor *in, Error **err) {
    int code = (int)cursor_le(in, 4);
    skip_fields(in, "s");
    Bytes message = ch_wire_string(in);
    skip_fields(in, "sb");
    return in->overrun || ch_fail_exception(err, code, message);
}

// A packet that is cut short only overruns the cursor.
static bool read_packet(NativeLink *link, int type, Cursor *in, Error **err) {
    static const char *const skipped[] = {
        [SERVER_HELLO] = "svvvssv",  [SERVER_PROGRESS] = "vvvvv", [SERVER_END] = "",
        [SERVER_PROFILE] = "vvvbvb", [SERVER_COLUMNS] = "ss",
    };
    if (type < (int)G_N_ELEMENTS(skipped) && skipped[type]) {
        skip_fields(in, skipped[type]);
        return true;
    }
    if (type == SERVER_EXCEPTION)
        return read_exception(in, err);
    if (type != SERVER_DATA && type != SERVER_TOTALS && type != SERVER_EXTREMES &&
        type != SERVER_LOG) {
        error_set(err, ERROR_CONFIG, "the server does not speak ClickHouse's native protocol");
        return HINT(err, "Use the native port (9000, or 9440 with secure=true), or an http:// URL "
                         "for the HTTP port");
    }
    skip_fields(in, "s");
    return link->framed && type != SERVER_LOG ? read_framed_block(link, in, err)
                                              : read_plain_block(link, in, err);
}

// Reads the next packet if all of it has arrived; otherwise the type is NO_PACKET.
static bool try_packet(NativeLink *link, int *type, Error **err) {
    Bytes pending = socket_pending(link->socket);
    Cursor in = cursor_over(pending);
    *type = cursor_byte(&in);
    bool read = read_packet(link, *type, &in, err);
    if (in.overrun)
        *type = NO_PACKET;
    else
        socket_consume(link->socket, pending.size - cursor_left(&in));
    return read;
}

// Passes over other packets, but never over the statement's end.
static bool await_packet(NativeLink *link, int wanted, int *type, Error **err) {
    while (try_packet(link, type, err)) {
        if (*type == wanted || *type == SERVER_END)
            return true;
        if (*type == NO_PACKET && !socket_receive(link->socket, err))
            return false;
    }
    return false;
}

static bool read_until(NativeLink *link, int wanted, Error **err) {
    int type;
    return await_packet(link, wanted, &type, err) &&
           (type == wanted || FAIL(err, ERROR_RETRY, "the server ended the statement early"));
}

static bool native_drain(ChLink *base, Error **err) {
    NativeLink *link = (NativeLink *)base;
    if (!socket_poll(link->socket, 0, -1, err))
        return false;
    for (int type; try_packet(link, &type, err);) {
        if (type == NO_PACKET)
            return true;
        if (type == SERVER_END)
            return FAIL(err, ERROR_RETRY, "the server ended the statement");
    }
    return false;
}

static bool send_bytes(NativeLink *link, Bytes bytes, Error **err) {
    if (socket_send(link->socket, bytes, err))
        return true;
    native_drain(&link->base, err); // the server may have said why before it hung up
    return false;
}

static bool send_out(NativeLink *link, Error **err) {
    bool sent = send_bytes(link, buffer_bytes(&link->out), err);
    buffer_reset(&link->out, CH_USUAL_BLOCK);
    return sent;
}

// Sends whatever `out` holds, then a Data packet.
static bool native_send_block(ChLink *base, Bytes block, Error **err) {
    NativeLink *link = (NativeLink *)base;
    buffer_put_varint(&link->out, CLIENT_DATA);
    ch_wire_put_string(&link->out, "");
    Bytes info = {block_info, sizeof block_info};
    if (link->framed) {
        ch_frames_put(&link->out, info, link->compress);
        ch_frames_put(&link->out, block, link->compress);
        return send_out(link, err);
    }
    buffer_append(&link->out, info.data, info.size);
    if (block.size > 16 * KIB)
        return send_out(link, err) && send_bytes(link, block, err);
    buffer_append(&link->out, block.data, block.size);
    return send_out(link, err);
}

static void put_client_version(Buffer *out) {
    ch_wire_put_string(out, CLIENT_NAME);
    buffer_put_varint(out, 1);
    buffer_put_varint(out, 0);
    buffer_put_varint(out, REVISION);
}

static void put_client_info(Buffer *out) {
    buffer_put_byte(out, 1);     // an initial query
    ch_wire_put_string(out, ""); // its user, id and address
    ch_wire_put_string(out, "");
    ch_wire_put_string(out, "0.0.0.0:0");
    buffer_put_byte(out, 1);     // over TCP
    ch_wire_put_string(out, ""); // the system's user and host
    ch_wire_put_string(out, "");
    put_client_version(out);
    ch_wire_put_string(out, ""); // quota key
    buffer_put_varint(out, 0);   // patch version
}

static bool native_begin(ChLink *base, const ChStatement *statement, Error **err) {
    NativeLink *link = (NativeLink *)base;
    Buffer *out = &link->out;
    link->inserting = statement->kind == CH_INSERT;
    link->framed =
        (link->inserting || statement->kind == CH_STREAM) && link->compress != CH_COMPRESS_NONE;
    buffer_put_varint(out, CLIENT_QUERY);
    ch_wire_put_string(out, statement->id ? statement->id : "");
    put_client_info(out);
    for (const char *const *setting = statement->settings; *setting; setting += 2) {
        ch_wire_put_string(out, setting[0]);
        buffer_put_varint(out, 0); // flags
        ch_wire_put_string(out, setting[1]);
    }
    ch_wire_put_string(out, "");
    buffer_put_varint(out, 2); // run it to completion
    buffer_put_varint(out, link->framed);
    ch_wire_put_string(out, statement->sql);
    // An empty block ends the external tables. The server's first block shows that it has begun.
    return native_send_block(base, (Bytes){empty_block, sizeof empty_block}, err) &&
           (statement->kind == CH_QUERY || statement->kind == CH_STREAM ||
            read_until(link, SERVER_DATA, err));
}

static bool native_receive(ChLink *base, const ChBlock **block, Error **err) {
    NativeLink *link = (NativeLink *)base;
    if (link->inserting && !native_send_block(base, (Bytes){empty_block, sizeof empty_block}, err))
        return false;
    link->inserting = false;
    int type;
    if (!await_packet(link, SERVER_DATA, &type, err))
        return false;
    *block = type == SERVER_DATA ? &link->block : NULL;
    return true;
}

static void native_close(ChLink *base) {
    NativeLink *link = (NativeLink *)base;
    socket_free(link->socket);
    buffer_clear(&link->out);
    buffer_clear(&link->plain);
    ch_block_clear(&link->block);
    g_free(link);
}

static bool shake_hands(NativeLink *link, const ChAddress *address, Error **err) {
    buffer_put_varint(&link->out, CLIENT_HELLO);
    put_client_version(&link->out);
    ch_wire_put_string(&link->out, ""); // no database: ours may not exist yet
    ch_wire_put_string(&link->out, address->user);
    ch_wire_put_string(&link->out, address->password);
    if (!send_out(link, err) || !socket_poll(link->socket, address->connect_timeout_ms, -1, err))
        return false;
    if (socket_pending(link->socket).size == 0)
        return FAIL(err, ERROR_RETRY, "the server does not answer");
    return read_until(link, SERVER_HELLO, err);
}

static ChLink *native_connect(const ChAddress *address, Error **err) {
    Socket *socket = socket_connect(address->host, address->port, address->connect_timeout_ms,
                                    address->tls, address->stop, err);
    if (!socket)
        return NULL;
    NativeLink *link = g_new(NativeLink, 1);
    *link = (NativeLink){{&ch_native_transport}, socket, address->compress, .inserting = false};
    if (shake_hands(link, address, err))
        return &link->base;
    native_close(&link->base);
    return NULL;
}

const ChTransport ch_native_transport = {
    .plain_port = 9000,
    .secure_port = 9440,
    .connect = native_connect,
    .close = native_close,
    .begin = native_begin,
    .send_block = native_send_block,
    .receive = native_receive,
    .drain = native_drain,
};
