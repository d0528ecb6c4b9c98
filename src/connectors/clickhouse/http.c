// ClickHouse over HTTP. libcurl pulls a request's body, so each call here offers it some bytes
// and runs the transfer until they are taken.
#include "connectors/clickhouse/transport.h"

#include <curl/curl.h>

#define STOP_CHECK_MS 100
#define LONGEST_EXCEPTION MIB

typedef struct {
    ChLink base;
    CURLM *multi;
    CURL *request;
    struct curl_slist *headers;
    char *origin, *extra_roots;
    ChCompress compress;
    Stop *stop;

    ChStatementKind kind;
    Cursor offered;
    bool body_ended, done;
    CURLcode result;
    Buffer frames, reply;
    bool framed;  // the reply arrives in `frames`, and is unpacked into `reply`
    bool grown;   // more of it has arrived
    size_t taken; // of `reply`, by the blocks that were passed on
    ChBlock block;
    char reason[CURL_ERROR_SIZE];
} HttpLink;

static size_t give_body(char *out, size_t size, size_t count, void *context) {
    HttpLink *link = context;
    Bytes piece = cursor_take(&link->offered, MIN(size * count, cursor_left(&link->offered)));
    memcpy(out, piece.data, piece.size);
    return piece.size || link->body_ended ? piece.size : CURL_READFUNC_PAUSE;
}

static size_t take_reply(char *data, size_t size, size_t count, void *context) {
    HttpLink *link = context;
    link->grown = true;
    buffer_append(link->framed ? &link->frames : &link->reply, data, size * count);
    return size * count;
}

static CURLcode add_roots(CURL *request, void *ssl_context, void *pem) {
    (void)request;
    return tls_add_roots(ssl_context, pem) ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
}

static void step(HttpLink *link) {
    int count;
    curl_multi_perform(link->multi, &count);
    CURLMsg *message = curl_multi_info_read(link->multi, &count);
    if (message) {
        link->done = true;
        link->result = message->data.result;
    }
}

static long status_of(const HttpLink *link) {
    long status = 0;
    curl_easy_getinfo(link->request, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_taken(const HttpLink *link) {
    return cursor_left(&link->offered) == 0;
}

static bool is_streaming(const HttpLink *link) {
    return link->reply.size > 0 && status_of(link) == 200;
}

static bool has_grown(const HttpLink *link) {
    return link->grown;
}

// Runs the transfer until it ends, or `enough` (if any) holds.
static bool run(HttpLink *link, bool (*enough)(const HttpLink *), Error **err) {
    curl_easy_pause(link->request, CURLPAUSE_CONT);
    for (step(link); !link->done && !(enough && enough(link)); step(link)) {
        if (stop_requested(link->stop))
            return FAIL(err, ERROR_STOPPED, "stopped");
        curl_multi_poll(link->multi, NULL, 0, STOP_CHECK_MS, NULL);
    }
    return true;
}

// A failed statement can come with status 200, so the header counts first.
static bool check_outcome(HttpLink *link, Error **err) {
    struct curl_header *code;
    if (curl_easy_header(link->request, "X-ClickHouse-Exception-Code", 0,
                         CURLH_HEADER | CURLH_TRAILER, -1, &code) == CURLHE_OK)
        return ch_fail_exception(err, (int)g_ascii_strtoll(code->value, NULL, 10),
                                 buffer_bytes(&link->reply));
    if (link->result != CURLE_OK)
        return FAIL(
            err, link->result == CURLE_PEER_FAILED_VERIFICATION ? ERROR_CONFIG : ERROR_RETRY, "%s",
            *link->reason && link->result != CURLE_COULDNT_CONNECT
                ? link->reason
                : curl_easy_strerror(link->result));
    long status = status_of(link);
    if (status == 200 &&
        (link->kind == CH_QUERY || link->kind == CH_STREAM || link->reply.size == 0))
        return true;
    bool passing = status == 200 || status == 408 || status == 429 || status >= 500;
    const char *text = buffer_string(&link->reply);
    return FAIL(err, passing ? ERROR_RETRY : ERROR_CONFIG, "HTTP status %ld: %.*s", status,
                (int)MIN(strcspn(text, "\r\n"), 300), text);
}

static bool check_running(HttpLink *link, Error **err) {
    if (!link->done)
        return true;
    return check_outcome(link, err) && FAIL(err, ERROR_RETRY, "the server ended the statement");
}

static void add_parameter(GString *url, const char *name, const char *value) {
    g_string_append_printf(url, "&%s=", name);
    g_string_append_uri_escaped(url, value, NULL, false);
}

static void set_url(HttpLink *link, const ChStatement *statement) {
    g_autoptr(GString) url = g_string_new(link->origin);
    g_string_append(url, "/?default_format=Native");
    for (const char *const *setting = statement->settings; *setting; setting += 2)
        add_parameter(url, setting[0], setting[1]);
    if (link->base.database)
        add_parameter(url, "database", link->base.database);
    if (statement->id)
        add_parameter(url, "query_id", statement->id);
    if (statement->kind == CH_QUERY) {
        add_parameter(url, "wait_end_of_query", "1");
    } else if (statement->kind == CH_STREAM) {
        add_parameter(url, "compress", link->framed ? "1" : "0");
    } else if (statement->kind == CH_INSERT) {
        add_parameter(url, "query", statement->sql);
        add_parameter(url, "decompress", link->compress == CH_COMPRESS_NONE ? "0" : "1");
    } else {
        add_parameter(url, "readonly", "2");
        add_parameter(url, "cancel_http_readonly_queries_on_client_close", "1");
        add_parameter(url, "buffer_size", "1");
    }
    curl_easy_setopt(link->request, CURLOPT_URL, url->str);
}

static bool http_begin(ChLink *base, const ChStatement *statement, Error **err) {
    HttpLink *link = (HttpLink *)base;
    curl_multi_remove_handle(link->multi, link->request);
    link->framed = statement->kind == CH_STREAM && link->compress != CH_COMPRESS_NONE;
    set_url(link, statement);
    link->kind = statement->kind;
    link->done = false;
    link->reason[0] = 0;
    link->taken = link->frames.size = 0;
    buffer_reset(&link->reply, link->kind == CH_STREAM ? CH_USUAL_BLOCK : MIB);
    // The SQL goes as a body that cannot be rewound. libcurl would otherwise send it again when a
    // reused connection dies, and a second EXCHANGE undoes the first.
    link->body_ended = statement->kind != CH_INSERT;
    link->offered = cursor_over(bytes_of(link->body_ended ? statement->sql : ""));
    curl_multi_add_handle(link->multi, link->request);
    if (statement->kind == CH_ENDLESS)
        return run(link, is_streaming, err) && check_running(link, err);
    return run(link, is_taken, err);
}

static bool http_send_block(ChLink *base, Bytes block, Error **err) {
    HttpLink *link = (HttpLink *)base;
    if (link->compress != CH_COMPRESS_NONE) {
        buffer_reset(&link->frames, CH_USUAL_BLOCK);
        ch_frames_put(&link->frames, block, link->compress);
        block = buffer_bytes(&link->frames);
    }
    link->offered = cursor_over(block);
    return run(link, is_taken, err) && check_running(link, err);
}

// Moves the next frame, if it is whole, into `reply`. What a proxy answers is not in frames.
static bool unpack_frame(HttpLink *link, bool *unpacked, Error **err) {
    Cursor in = cursor_over(buffer_bytes(&link->frames));
    *unpacked = false;
    if (!link->framed)
        return true;
    if (!ch_frame_read(&in, &link->reply, err))
        return false;
    *unpacked = !in.overrun;
    if (*unpacked)
        buffer_drop(&link->frames, link->frames.size - cursor_left(&in));
    return true;
}

static bool read_on(HttpLink *link, Error **err) {
    link->grown = false;
    return run(link, has_grown, err);
}

// Reads what is left of a reply that holds no more blocks, as far as it may be an exception.
static bool read_remainder(HttpLink *link, Error **err) {
    for (size_t most = link->reply.size + link->frames.size + LONGEST_EXCEPTION;
         !link->done && link->reply.size + link->frames.size < most;) {
        if (!read_on(link, err))
            return false;
    }
    g_autoptr(Error) not_a_frame = NULL;
    for (bool unpacked = true; unpacked;)
        unpack_frame(link, &unpacked, &not_a_frame);
    if (link->framed)
        buffer_append(&link->reply, link->frames.data, link->frames.size);
    return true;
}

// Once the status has been sent, the server can only write its exception after the last block.
// Bytes that are not `sound` have left their error in `*err`, for the case that nothing explains
// them.
static bool end_reply(HttpLink *link, bool sound, Error **err) {
    if (!read_remainder(link, err) || !ch_check_remainder(buffer_bytes(&link->reply), err) ||
        (link->done && !check_outcome(link, err)) || !sound)
        return false;
    return (link->done && link->reply.size == 0) ||
           FAIL(err, ERROR_RETRY, "the reply breaks off in mid-block");
}

static bool http_receive(ChLink *base, const ChBlock **block, Error **err) {
    HttpLink *link = (HttpLink *)base;
    link->body_ended = true;
    if (link->kind != CH_STREAM && (!run(link, NULL, err) || !check_outcome(link, err)))
        return false;
    buffer_drop(&link->reply, link->taken);
    link->taken = 0;
    *block = NULL;
    for (bool unpacked = false;;) {
        Cursor in = cursor_over(buffer_bytes(&link->reply));
        if (!ch_block_scan(&in, &link->block, err))
            return end_reply(link, false, err);
        if (!in.overrun && status_of(link) == 200) {
            link->taken = link->reply.size - cursor_left(&in);
            *block = &link->block;
            return true;
        }
        if (!unpack_frame(link, &unpacked, err))
            return end_reply(link, false, err);
        if (!in.overrun || (!unpacked && link->done))
            return end_reply(link, true, err);
        if (!unpacked && !read_on(link, err))
            return false;
    }
}

static bool http_drain(ChLink *base, Error **err) {
    HttpLink *link = (HttpLink *)base;
    step(link);
    link->reply.size = 0;
    return check_running(link, err);
}

static void set_transfer_options(HttpLink *link, const ChAddress *address) {
    CURL *request = link->request;
    curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(request, CURLOPT_ERRORBUFFER, link->reason);
    curl_easy_setopt(request, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(request, CURLOPT_USERAGENT, "Tailrace");
    curl_easy_setopt(request, CURLOPT_POST, 1L);
    curl_easy_setopt(request, CURLOPT_HTTPHEADER, link->headers);
    curl_easy_setopt(request, CURLOPT_UPLOAD_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(request, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(request, CURLOPT_READDATA, link);
    curl_easy_setopt(request, CURLOPT_WRITEFUNCTION, take_reply);
    curl_easy_setopt(request, CURLOPT_WRITEDATA, link);
    curl_easy_setopt(request, CURLOPT_USERNAME, address->user);
    curl_easy_setopt(request, CURLOPT_PASSWORD, address->password);
    curl_easy_setopt(request, CURLOPT_CONNECTTIMEOUT_MS, (long)address->connect_timeout_ms);
    curl_easy_setopt(request, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(request, CURLOPT_TCP_KEEPIDLE, 30L);
    curl_easy_setopt(request, CURLOPT_TCP_KEEPINTVL, 10L);
    if (address->loopback)
        curl_easy_setopt(request, CURLOPT_PROXY, "");
}

static void set_tls_options(HttpLink *link, const TlsSettings *tls) {
    if (tls->skip_verify) {
        curl_easy_setopt(link->request, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(link->request, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    link->extra_roots = g_strdup(tls->extra_roots);
    if (link->extra_roots) {
        curl_easy_setopt(link->request, CURLOPT_SSL_CTX_FUNCTION, add_roots);
        curl_easy_setopt(link->request, CURLOPT_SSL_CTX_DATA, link->extra_roots);
    }
}

static ChLink *http_connect(const ChAddress *address, Error **err) {
    (void)err;
    static gsize initialised;
    if (g_once_init_enter(&initialised)) {
        curl_global_init(CURL_GLOBAL_DEFAULT);
        g_once_init_leave(&initialised, 1);
    }
    bool ipv6 = strchr(address->host, ':');
    HttpLink *link = g_new(HttpLink, 1);
    *link = (HttpLink){
        .base = {&ch_http_transport},
        .multi = curl_multi_init(),
        .request = curl_easy_init(),
        .origin = g_strdup_printf("http%s://%s%s%s:%d", address->tls ? "s" : "", ipv6 ? "[" : "",
                                  address->host, ipv6 ? "]" : "", address->port),
        .compress = address->compress,
        .stop = address->stop,
    };
    static const char *const headers[] = {"Expect:", "Transfer-Encoding: chunked",
                                          "Content-Type: application/octet-stream"};
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        link->headers = curl_slist_append(link->headers, headers[i]);
    set_transfer_options(link, address);
    if (address->tls)
        set_tls_options(link, address->tls);
    return &link->base;
}

static void http_close(ChLink *base) {
    HttpLink *link = (HttpLink *)base;
    curl_multi_remove_handle(link->multi, link->request);
    curl_easy_cleanup(link->request);
    curl_multi_cleanup(link->multi);
    curl_slist_free_all(link->headers);
    g_free(link->origin);
    g_free(link->extra_roots);
    buffer_clear(&link->frames);
    buffer_clear(&link->reply);
    ch_block_clear(&link->block);
    g_free(link);
}

const ChTransport ch_http_transport = {
    .plain_port = 8123,
    .secure_port = 8443,
    .connect = http_connect,
    .close = http_close,
    .begin = http_begin,
    .send_block = http_send_block,
    .receive = http_receive,
    .drain = http_drain,
};
