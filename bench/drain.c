/* The reading side of the floor: runs one query in MySQL's binary protocol, discards the rows and
 * prints their number. The client library only logs in and prepares, since its row loop would cost
 * more than a good tool's. */

#include <errno.h>
#include <mysql.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    GULP_BYTES = 256 * 1024,
    HEADER_BYTES = 4,
    STATEMENT_EXECUTE = 0x17,
    END_PACKET = 0xfe,
    ERROR_PACKET = 0xff,
};

static bool send_execute(int socket, unsigned long statement_id) {
    /* Header, command, statement id, no cursor, one iteration. */
    uint8_t packet[] = {10, 0, 0, 0, STATEMENT_EXECUTE, 0, 0, 0, 0, 0, 1, 0, 0, 0};
    for (int i = 0; i < 4; i++)
        packet[5 + i] = (uint8_t)(statement_id >> (8 * i));
    return send(socket, packet, sizeof packet, 0) == (ssize_t)sizeof packet;
}

/* One end packet follows the column definitions and another the rows. Returns -1 on failure. */
static long count_rows(int socket) {
    static uint8_t buffer[4 * GULP_BYTES];
    size_t held = 0;
    bool in_rows = false;
    long rows = 0;

    for (;;) {
        ssize_t received = recv(socket, buffer + held, sizeof buffer - held, MSG_DONTWAIT);
        if (received == 0 || (received < 0 && errno != EAGAIN))
            return -1;
        held += received > 0 ? (size_t)received : 0;

        const uint8_t *packet = buffer;
        while (held > HEADER_BYTES) {
            size_t size = HEADER_BYTES + (size_t)(packet[0] | packet[1] << 8 | packet[2] << 16);
            if (size > held)
                break;
            uint8_t kind = packet[HEADER_BYTES];
            if (kind == ERROR_PACKET)
                return -1;
            if (kind == END_PACKET && in_rows)
                return rows;
            rows += in_rows;
            in_rows |= kind == END_PACKET;
            packet += size;
            held -= size;
        }
        memmove(buffer, packet, held);

        /* Waking for each of the server's small writes would cost both sides more than waiting. */
        if (received < GULP_BYTES)
            usleep(1000);
    }
}

int main(int argc, char **argv) {
    if (argc != 4) {
        (void)fputs("usage: drain PORT DATABASE QUERY\n", stderr);
        return 2;
    }
    unsigned port = (unsigned)strtoul(argv[1], NULL, 10);
    MYSQL *mysql = mysql_init(NULL);
    MYSQL_STMT *statement = NULL;
    if (!mysql_real_connect(mysql, "127.0.0.1", "root", "", argv[2], port, NULL, 0) ||
        !(statement = mysql_stmt_init(mysql)) ||
        mysql_stmt_prepare(statement, argv[3], strlen(argv[3])) != 0) {
        (void)fprintf(stderr, "drain: %s\n", mysql_error(mysql));
        return 1;
    }
    int socket = mysql_get_socket(mysql);
    long rows = send_execute(socket, statement->stmt_id) ? count_rows(socket) : -1;
    if (rows < 0) {
        (void)fputs("drain: the result ended early\n", stderr);
        return 1;
    }
    printf("%ld\n", rows);
    return 0;
}
