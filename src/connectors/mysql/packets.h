// The client protocol's packets, read in place from large gulps. The library's own reader wakes
// for every few kilobytes and copies each packet, which costs more than decoding them.
#pragma once

#include "connectors/mysql/connection.h"
#include "connectors/mysql/wire.h"

#define PACKET_HEADER 4
#define PACKET_CONTINUES 0xffffff

typedef struct {
    MyConnection *connection;
    Socket *socket;
    Cursor unread; // of the socket's pending bytes
    Buffer joined; // a payload that came in several packets
    bool joining;
} Packets;

// The library must not use the connection until packets_clear.
Packets packets_open(MyConnection *connection);
void packets_clear(Packets *packets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packets, packets_clear)

bool packets_send(Packets *packets, uint8_t command, Bytes body, Error **err);
// As socket_poll. It invalidates earlier payloads.
bool packets_poll(Packets *packets, int timeout_ms, int wake_fd, Error **err);
bool packets_take_slowly(Packets *packets, Bytes *payload);
// Waits for the next payload. An error packet becomes the error.
bool packets_read(Packets *packets, Bytes *payload, Error **err);
bool packets_fail(const Packets *packets, Bytes error_packet, Error **err);

// The next payload, if all of it has arrived. BUFFER_SLACK bytes past it may be read.
static inline bool packets_take(Packets *packets, Bytes *payload) {
    Cursor in = packets->unread;
    size_t size = cursor_le(&in, PACKET_HEADER) & PACKET_CONTINUES;
    *payload = cursor_take(&in, size);
    if (G_UNLIKELY(in.overrun || size == PACKET_CONTINUES || packets->joining))
        return packets_take_slowly(packets, payload);
    packets->unread.at = in.at;
    return true;
}

static inline bool packet_is_error(Bytes payload) {
    return payload.size == 0 || payload.data[0] == 0xff;
}

static inline bool packet_is_end(Bytes payload) {
    return payload.size < 9 && payload.data[0] == 0xfe;
}
