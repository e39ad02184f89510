/* Runs one of the programs that were built into this executable, on several tests.
 *
 * The arguments are the program's number and then each test's. Standard input holds each test's
 * input, ended by NUL. Each test is a fork, and BETWEEN follows its output and its result. The
 * first test that does not exit with 0 ends this process in the same way.
 */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INPUT = 0, OUTPUT = 1, RESULT = 4, BROKEN = 125 };
static const char BETWEEN[] = "\0passcast: next test";

extern int (*const passcast_mains[])(int, char **);
extern const int passcast_has_calls;
void passcast_start_streams(void);

static void give_input(const char *text) {
    int ends[2];
    if (pipe(ends) || write(ends[1], text, strlen(text)) < 0) _exit(BROKEN);
    dup2(ends[0], INPUT);
    close(ends[0]);
    close(ends[1]);
}

/* It runs before the initialisers of global objects and never returns, so none of those runs. */
__attribute__((constructor(102))) static void run_tests(int count, char **arguments) {
    const char *input = mmap(NULL, lseek(INPUT, 0, SEEK_END), PROT_READ, MAP_PRIVATE, INPUT, 0);
    int variant = atoi(arguments[1]), status;
    passcast_start_streams();
    for (int test = 2; test < count; test++, input += strlen(input) + 1) {
        give_input(input);
        pid_t child = fork();
        if (child == 0) {
            char *own[] = {arguments[0], passcast_has_calls ? arguments[test] : NULL, NULL};
            exit(passcast_mains[variant](1 + passcast_has_calls, own));
        }
        if (child < 0 || waitpid(child, &status, 0) < 0) _exit(BROKEN);
        if (WIFSIGNALED(status)) raise(WTERMSIG(status));
        if (status) _exit(WEXITSTATUS(status));
        if (write(OUTPUT, BETWEEN, sizeof BETWEEN) < 0 || write(RESULT, BETWEEN, sizeof BETWEEN) < 0)
            _exit(BROKEN);
    }
    _exit(0);
}

int main(void) { return BROKEN; }
