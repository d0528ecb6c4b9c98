#include "connectors/oracle/logs.h"

static void log_file_clear(void *file) {
    g_free(((LogFile *)file)->name);
}

LogList log_list_new(void) {
    LogList list = {g_array_new(false, false, sizeof(LogFile)),
                    g_array_new(false, false, sizeof(RedoThread))};
    g_array_set_clear_func(list.files, log_file_clear);
    return list;
}

void log_list_clear(LogList *list) {
    g_clear_pointer(&list->files, g_array_unref);
    g_clear_pointer(&list->threads, g_array_unref);
}

static LogFile *file_at(const LogList *list, size_t index) {
    return &g_array_index(list->files, LogFile, index);
}

static bool same_log(const LogFile *a, const LogFile *b) {
    return a->thread == b->thread && a->sequence == b->sequence;
}

static int compare_files(const void *left, const void *right) {
    const LogFile *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return (int)a->copy - (int)b->copy;
}

void log_list_settle(LogList *list) {
    g_array_sort(list->files, compare_files);
    unsigned kept = 0;
    for (size_t i = 0; i < list->files->len; i++) {
        LogFile file = *file_at(list, i);
        if (kept && same_log(&file, file_at(list, kept - 1)))
            continue;
        if (file.copy == LOG_CURRENT) // its end is a marker that varies by release
            file.next = UINT64_MAX;
        *file_at(list, i) = *file_at(list, kept);
        *file_at(list, kept++) = file;
    }
    g_array_set_size(list->files, kept);
}

// The log before this one in the list, if it is of the same thread.
static const LogFile *earlier(const LogList *list, const LogFile *file) {
    return file > file_at(list, 0) && file[-1].thread == file->thread ? file - 1 : NULL;
}

static const LogFile *first_above(const LogList *list, uint32_t thread, uint64_t scn) {
    for (size_t i = 0; i < list->files->len; i++) {
        if (file_at(list, i)->thread == thread && file_at(list, i)->next > scn)
            return file_at(list, i);
    }
    return NULL;
}

// Sequences prove that logs follow each other. Their SCNs can leave a gap, after a restart.
static LogVerdict judge(const LogList *list, const RedoThread *thread, const LogFile *file,
                        uint64_t from, uint32_t *lacking) {
    *lacking = 0;
    if (!file)
        return LOGS_HOLE;
    const LogFile *before = earlier(list, file);
    bool follows = before && before->sequence + 1 == file->sequence;
    bool begins_thread = thread->enabled_at >= from && file->first <= thread->enabled_at;
    bool whole = file->first <= from || follows || begins_thread;
    *lacking = whole ? file->sequence : before ? before->sequence + 1 : file->sequence - 1;
    if (!whole)
        return before ? LOGS_HOLE : LOGS_FORGOTTEN;
    return file->copy == LOG_DELETED ? LOGS_DELETED : LOGS_WHOLE;
}

static const LogFile *held_before(const LogList *list, const LogFile *file) {
    const LogFile *before = earlier(list, file);
    return before && before->sequence + 1 == file->sequence && before->copy != LOG_DELETED ? before
                                                                                           : NULL;
}

// LogMiner wants each thread from the start on, though these logs hold nothing new.
static void add_lead_ins(const LogList *list, Pass *pass) {
    for (size_t i = 0; i < pass->files->len; i++) {
        const LogFile *before = held_before(list, pass->files->pdata[i]);
        if (before && before->next > pass->start && !g_ptr_array_find(pass->files, before, NULL))
            g_ptr_array_add(pass->files, (void *)before);
    }
}

void log_list_lead_in(const LogList *list, Pass *pass, uint64_t scn) {
    uint64_t earliest = 0;
    for (size_t i = 0; i < pass->files->len; i++) {
        const LogFile *file = pass->files->pdata[i], *before = held_before(list, file);
        if (file->first <= pass->start)
            earliest = MAX(earliest, before ? before->first : file->first);
    }
    pass->start = MIN(pass->start, MAX(scn, earliest));
    add_lead_ins(list, pass);
}

static size_t count_open_threads(const LogList *list) {
    size_t count = 0;
    for (size_t i = 0; i < list->threads->len; i++)
        count += g_array_index(list->threads, RedoThread, i).open;
    return count;
}

static void end_by(Pass *pass, uint64_t scn, bool ends_a_log) {
    if (scn < pass->end || (scn == pass->end && ends_a_log)) {
        pass->end = scn;
        pass->ends_a_log = ends_a_log;
    }
}

// A pass starts where its logs do, since a record that came late may bear any of their SCNs.
Pass log_list_plan(const LogList *list, uint64_t from, uint64_t now) {
    Pass pass = {.files = g_ptr_array_new(), .start = UINT64_MAX, .end = now};
    bool clustered = count_open_threads(list) > 1;
    for (size_t i = 0; i < list->threads->len; i++) {
        const RedoThread *thread = &g_array_index(list->threads, RedoThread, i);
        const LogFile *file = first_above(list, thread->number, from);
        if (!thread->open && thread->written <= from)
            continue;
        pass.thread = thread->number;
        if ((pass.verdict = judge(list, thread, file, from, &pass.sequence)) != LOGS_WHOLE)
            return pass;
        g_ptr_array_add(pass.files, (void *)file);
        pass.start = MIN(pass.start, file->first);
        end_by(&pass, file->next, true);
        if (clustered && thread->open) // a slower thread may yet commit at its own SCN
            end_by(&pass, thread->written - (thread->written > 0), false);
    }
    if (pass.files->len == 0)
        pass.verdict = LOGS_HOLE;
    add_lead_ins(list, &pass);
    return pass;
}

void pass_clear(Pass *pass) {
    g_clear_pointer(&pass->files, g_ptr_array_unref);
}

bool log_list_has_online(const LogList *list, const LogFile *file) {
    for (size_t i = 0; i < list->files->len; i++) {
        if (same_log(file_at(list, i), file))
            return true;
    }
    return false;
}
