// Does one thing that a tracer tends to disturb, and prints what it finds. It must print the same under the witness.
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t signals;
static char *self;

static void count(int signal) { signals++, getppid(); }

static void handle(int signal, int flags) {
    struct sigaction action = {.sa_handler = count, .sa_flags = flags};
    sigfillset(&action.sa_mask);
    sigaction(signal, &action, NULL);
}

static void tick(int microseconds) { setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL); }

static int status_of(pid_t child) {
    int status;
    waitpid(child, &status, 0);
    return status;
}

static void raw(void) {
    long result;
    asm volatile("syscall" : "=a"(result) : "a"(SYS_open), "D"("raw.txt"), "S"(O_RDONLY) : "rcx", "r11", "memory");
    printf("%ld\n", result);
}

static void again(void) { execl(self, self, "raw", NULL); }

static void timer(void) {
    int failed = 0, ends[2];
    struct stat found;
    handle(SIGALRM, 0), tick(200);
    for (int i = 0; i < 50000; i++) failed += stat("/", &found) != 0;
    pipe(ends);
    printf("%d %d %d\n", failed, read(ends[0], &found, 1) < 0 && errno == EINTR, signals > 0);
    tick(0);
}

static void *blocked(void *ends) { return (void *)read(*(int *)ends, &ends, 1); }

static void cancel(void) {
    int ends[2];
    pthread_t thread;
    void *result;
    pipe(ends), pthread_create(&thread, NULL, blocked, ends), usleep(50000);
    pthread_cancel(thread), pthread_join(thread, &result);
    printf("%d\n", result == PTHREAD_CANCELED);
}

static void *in_thread(void *exec) { return exec ? again() : raw(), NULL; }

static void thread(void *exec) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, exec), pthread_join(thread, NULL);
}

static void masks(void) {
    sigset_t all, others, now;
    struct sigaction found, own;
    sigfillset(&all), sigfillset(&others), sigdelset(&others, SIGUSR1);
    handle(SIGUSR1, SA_RESTART), sigaction(SIGUSR1, NULL, &found), sigaction(SIGSYS, NULL, &own);
    sigprocmask(SIG_BLOCK, &all, NULL), raise(SIGUSR1), sigsuspend(&others), sigprocmask(SIG_SETMASK, &all, &now);
    printf("%d %d %d %d\n", signals, found.sa_handler == count, own.sa_handler == SIG_DFL, sigismember(&now, SIGUSR1));
    printf("%ld\n", syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, NULL, 8) + syscall(SYS_open, 8, 0) + syscall(SYS_connect, 1, 8, 16));
    fflush(stdout), execl(self, self, "traces", NULL);
}

static void traces(void) {
    char line[256];
    int descriptors = 0, variables = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strstr(line, "Tracer") || strstr(line, "NoNewPrivs") || strstr(line, "Seccomp") || strstr(line, "Pnd")) fputs(line, stdout);
    for (DIR *open = opendir("/proc/self/fd"); readdir(open);) descriptors++;
    while (environ[variables]) variables++;
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    printf("%d %d %d %d\n", descriptors, variables, waitpid(-1, NULL, __WALL), sigismember(&now, SIGUSR1));
    raw();
}

static void children(void) {
    pid_t child = vfork();
    if (!child) again();
    printf("%d\n", status_of(child)), fflush(stdout);
    if (!(child = fork())) again();
    printf("%d\n", status_of(child)), fflush(stdout);
    printf("%d\n", posix_spawnp(&child, "no such program", NULL, NULL, (char *[]){"", NULL}, environ));
    close(open("text", O_CREAT | O_WRONLY, 0755));
    printf("%d %d\n", execl("text", "text", NULL), waitpid(-1, NULL, __WALL));
    for (int i = 0; i < 20; i++) {
        posix_spawn(&child, "/bin/sleep", NULL, NULL, (char *[]){"sleep", "9", NULL}, environ), kill(child, SIGKILL);
        printf("%d ", status_of(child));
    }
}

static void debugger(void) {
    pid_t child = fork();
    if (!child) ptrace(PTRACE_TRACEME, 0, 0, 0), again();
    for (int status; WIFSTOPPED(status = status_of(child)); ptrace(PTRACE_CONT, child, 0, 0)) printf("stop %d\n", WSTOPSIG(status));
}

static void attach(void) {
    pid_t child = fork();
    if (!child) for (int i = 0; i < 200 || (_exit(0), 0); i++) usleep(1000);
    usleep(50000), printf("%ld\n", ptrace(PTRACE_SEIZE, child, 0, 0));
    for (int status; WIFSTOPPED(status = status_of(child)); ptrace(PTRACE_CONT, child, 0, WSTOPSIG(status))) printf("stop\n");
}

static void sandbox(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    handle(SIGSYS, 0), prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    printf("%d\n", syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &(struct sock_fprog){4, code}) > 0);
    raw(), syscall(SYS_getpid), printf("%d\n", signals);
}

static void own_sigsys(void) { handle(SIGSYS, 0), raise(SIGSYS), printf("%d\n", signals); }

static void become_nobody(void) { setgroups(0, NULL), setgid(65534), setuid(65534), syscall(SYS_close_range, 3, ~0u, 0); }

static int on_small_stack(void *unused) { return again(), 1; }

static void small_stack(void) {
    char *pages = mmap(NULL, 3 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 4096, 4096, PROT_READ | PROT_WRITE), execl("", "", NULL);
    printf("%d\n", status_of(clone(on_small_stack, pages + 8192, SIGCHLD, NULL)));
}

static void lock(void) { lockf(dup2(open("lock", O_CREAT | O_RDWR, 0600), 9), F_LOCK, 0), execl(self, self, "locked", NULL); }

static void locked(void) {
    pid_t child = fork();
    if (!child) _exit(lockf(9, F_TEST, 0) != 0);
    printf("%d\n", status_of(child)), raw();
}

static void little_memory(void) {
    setrlimit(RLIMIT_AS, &(struct rlimit){1 << 28, 1 << 28});
    printf("%d\n", malloc(1 << 24) != NULL), fflush(stdout), again();
}

static void daemon_(void) {
    if (fork()) return;
    close(1), close(2), setsid();
    while (access("go", F_OK)) usleep(1000);
    execl("/bin/sh", "sh", "-c", "cat /proc/self/status > status.part && mv status.part status", NULL);
}

int main(int count, char **words) {
    self = words[0];
#define ON(name) if (!strcmp(words[1], name))
    ON("raw") raw();
    ON("timer") timer(), raw();
    ON("cancel") cancel(), raw();
    ON("thread") thread(NULL);
    ON("exec in a thread") thread(self);
    ON("masks") masks();
    ON("traces") traces();
    ON("children") children();
    ON("another user") become_nobody(), again();
    ON("debugger") debugger();
    ON("attach") attach();
    ON("sandbox") sandbox();
    ON("SIGSYS") own_sigsys();
    ON("little memory") little_memory();
    ON("small stack") small_stack();
    ON("lock") lock();
    ON("locked") locked();
    ON("privileged") become_nobody(), execl("./privileged", "privileged", "user", NULL);
    ON("user") printf("%d\n", geteuid());
    ON("daemon") daemon_();
    return 0;
}
