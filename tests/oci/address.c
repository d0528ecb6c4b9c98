// Connect strings: Easy Connect, full descriptors and the aliases of tnsnames.ora.
#include "oci.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define EASY_HOST "^(?:tcps?://|//)?"

static char *first_group(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static char *look_up(const char *alias) {
    const char *folder = g_getenv("TNS_ADMIN");
    if (!folder)
        return NULL;
    g_autofree char *path = g_build_filename(folder, "tnsnames.ora", NULL);
    g_autofree char *entries = NULL;
    if (!g_file_get_contents(path, &entries, NULL, NULL))
        return NULL;
    g_autofree char *name = g_regex_escape_string(alias, -1);
    g_autofree char *pattern = g_strdup_printf("^%s\\s*=\\s*(\\((?:[^()]++|(?1))*\\))", name);
    return first_group(pattern, entries);
}

char *address_resolve(const char *connect_string, OciError *error) {
    if (strpbrk(connect_string, "(:/"))
        return g_strdup(connect_string);
    char *descriptor = look_up(connect_string);
    if (!descriptor)
        oci_fail(error, 12154, "TNS:could not resolve the connect identifier specified");
    return descriptor;
}

// No name is looked up, so a test cannot reach another machine by mistake.
static bool parse_loopback(const char *host, struct in_addr *address) {
    if (g_ascii_strcasecmp(host, "localhost") == 0)
        host = "127.0.0.1";
    return inet_pton(AF_INET, host, address) == 1 && ntohl(address->s_addr) >> 24 == 127;
}

int address_connect(const char *descriptor, OciError *error) {
    bool full = descriptor[0] == '(';
    g_autofree char *host = first_group(
        full ? "\\(\\s*HOST\\s*=\\s*\"?([^\\s\")]+)" : EASY_HOST "([^:/?]+)", descriptor);
    g_autofree char *port =
        first_group(full ? "\\(\\s*PORT\\s*=\\s*(\\d+)" : EASY_HOST "[^:/?]+:(\\d+)", descriptor);
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons(port ? g_ascii_strtoull(port, NULL, 10) : 1521),
    };
    if (!host || !parse_loopback(host, &address.sin_addr)) {
        oci_fail(error, 12545, "Connect failed: the stand-in client reaches only loopback hosts");
        return -1;
    }
    int line = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(line, (struct sockaddr *)&address, sizeof address) != 0) {
        close(line);
        oci_fail(error, 12541, "TNS:no listener");
        return -1;
    }
    setsockopt(line, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return line;
}
