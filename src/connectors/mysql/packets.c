#include "connectors/mysql/packets.h"

Packets packets_open(MyConnection *connection) {
    return (Packets){connection, my_borrow_socket(connection), cursor_over((Bytes){0}), {0}, false};
}

void packets_clear(Packets *packets) {
    g_clear_pointer(&packets->socket, socket_free);
    buffer_clear(&packets->joined);
}

static bool fail_socket(const Packets *packets, Error **err) {
    return CONTEXT(err, "MySQL at %s", packets->connection->address);
}

bool packets_send(Packets *packets, uint8_t command, Bytes body, Error **err) {
    if (body.size + 1 >= PACKET_CONTINUES)
        return FAIL(err, ERROR_FAILED, "a statement for MySQL would pass 16 MB");
    g_auto(Buffer) packet = {0};
    buffer_put_le(&packet, body.size + 1, PACKET_HEADER);
    buffer_put_byte(&packet, command);
    buffer_append(&packet, body.data, body.size);
    return socket_send(packets->socket, buffer_bytes(&packet), err) || fail_socket(packets, err);
}

bool packets_poll(Packets *packets, int timeout_ms, int wake_fd, Error **err) {
    if (packets->joining && packets->joined.size > MY_LARGEST_PACKET)
        return FAIL(err, ERROR_FAILED, "MySQL sent a row or an event of more than 1 GB");
    if (!packets->joining)
        buffer_clear(&packets->joined);
    socket_consume(packets->socket,
                   socket_pending(packets->socket).size - cursor_left(&packets->unread));
    bool polled = socket_poll(packets->socket, timeout_ms, wake_fd, err);
    packets->unread = cursor_over(socket_pending(packets->socket));
    return polled || fail_socket(packets, err);
}

bool packets_take_slowly(Packets *packets, Bytes *payload) {
    for (;;) {
        Cursor in = packets->unread;
        Bytes part = cursor_take(&in, cursor_le(&in, PACKET_HEADER) & PACKET_CONTINUES);
        if (in.overrun)
            return false;
        packets->unread = in;
        if (!packets->joining)
            packets->joined.size = 0;
        buffer_append(&packets->joined, part.data, part.size);
        packets->joining = part.size == PACKET_CONTINUES;
        if (!packets->joining) {
            *payload = buffer_bytes(&packets->joined);
            return true;
        }
    }
}

bool packets_fail(const Packets *packets, Bytes error_packet, Error **err) {
    Cursor in = cursor_over(error_packet);
    cursor_byte(&in);
    unsigned code = (unsigned)cursor_le(&in, 2);
    if (cursor_left(&in) && *in.at == '#')
        cursor_take(&in, 6); // the SQLSTATE
    g_autofree char *message = bytes_to_string(cursor_rest(&in));
    return my_fail(packets->connection, code, message, err);
}

bool packets_read(Packets *packets, Bytes *payload, Error **err) {
    while (!packets_take(packets, payload)) {
        if (!packets_poll(packets, -1, -1, err))
            return false;
    }
    return !packet_is_error(*payload) || packets_fail(packets, *payload, err);
}
