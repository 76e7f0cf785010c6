#include "runtime/status_file.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "runtime/lifetime.h"

void status_file_add(status_file *file, const char *format, ...) {
    size_t room = sizeof file->text - file->size;
    va_list values;
    va_start(values, format);
    // NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): misfires on a run's second file
    size_t size = (size_t)vsnprintf(file->text + file->size, room, format, values);
    va_end(values);
    file->size += size < room ? size : room - 1;
}

static void add_text(status_file *file, const char *text) {
    if (!text) {
        status_file_add(file, "null");
        return;
    }
    char quoted[4096];
    size_t size = 0;
    for (; *text && size + 8 < sizeof quoted; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte < ' ' || byte == '"' || byte == '\\') {
            size += (size_t)snprintf(quoted + size, 8, "\\u%04x", byte);
        } else {
            quoted[size++] = *text;
        }
    }
    status_file_add(file, "\"%.*s\"", (int)size, quoted);
}

void status_file_begin(status_file *file, const char *state, const tuning *tunings) {
    const char *error = lifetime_error();
    file->size = 0;
    status_file_add(file,
                    "{\"format\": 1, \"state\": \"%s\", \"error\": ", error ? "failed" : state);
    add_text(file, error);
    status_file_add(file, ",\n\"tunings\": {");
    for (int kind = 0; tunings && kind < TUNING_COUNT; kind++) {
        status_file_add(file, "%s\n  \"%s\": {\"asked\": %s, \"granted\": %s, \"detail\": ",
                        kind ? "," : "", tuning_names[kind], tunings[kind].asked ? "true" : "false",
                        tunings[kind].granted ? "true" : "false");
        add_text(file, tunings[kind].detail);
        status_file_add(file, "%s}", tunings[kind].lost ? ", \"lost\": true" : "");
    }
    status_file_add(file, "}");
}

/* Renaming over a file makes ext4 start writing the new one to the disk; an exchange does not. */
static int put_in_place(const char *draft, const char *path) {
    struct stat present;
    if (lstat(path, &present) != 0) {
        return rename(draft, path);
    }
    if (!S_ISREG(present.st_mode)) { /* such as /dev/null, which must stay what it is */
        errno = S_ISDIR(present.st_mode) ? EISDIR : EEXIST;
        return -1;
    }
    bool exchanged = renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_EXCHANGE) == 0;
    return exchanged ? unlink(draft) : rename(draft, path);
}

bool status_file_commit(status_file *file, const char *path) {
    status_file_add(file, "}\n");
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", path);
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) {
        return lifetime_fail("cannot write the status file %s: %s", path, strerror(errno));
    }
    errno = ENOSPC; /* what a short write means */
    bool written = write(descriptor, file->text, file->size) == (ssize_t)file->size;
    int error = errno;
    close(descriptor);
    if (written && put_in_place(draft, path) == 0) {
        return true;
    }
    error = written ? errno : error;
    unlink(draft);
    return lifetime_fail("cannot write the status file %s: %s", path, strerror(error));
}
