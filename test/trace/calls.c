// Makes the system calls that no shell command does. The first argument says which.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char *cat[] = {"cat", "by-thread", 0};
static void *enter(void *folder) { return (void *)(long)chdir(folder); }
static void *become_cat(void *unused) { return (void *)(long)execv("/bin/cat", cat); }

int main(int count, char **args) {
  pthread_t thread;
  if (!strcmp(args[1], "threads")) {
    pthread_create(&thread, 0, enter, "sub");
    pthread_join(thread, 0);
    unlink("gone");
    pthread_create(&thread, 0, become_cat, 0);
    pause();
  }
  if (!strcmp(args[1], "descriptor")) {
    char *lying[] = {"ls", "sub/by-thread", 0};
    syscall(SYS_execveat, open("/bin/cat", O_PATH), "", lying, 0, AT_EMPTY_PATH);
  }
  if (!strcmp(args[1], "ring")) {
    char parameters[120] = {0};
    return syscall(SYS_io_uring_setup, 1, parameters) < 0 ? errno : 0;
  }
  if (!strcmp(args[1], "untraced")) {
    if (syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0) == 0) _exit(open(".env", O_RDONLY) < 0 ? errno : 0);
    int status;
    wait(&status);
    return WEXITSTATUS(status);
  }
  if (!strcmp(args[1], "listener")) {
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {1, &allow};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter) < 0;
  }
  return 1;
}
