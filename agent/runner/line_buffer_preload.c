// Preloaded into a job's processes: gives stdio the buffering that it has on a terminal.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is_system_tool(void) {
  char path[8] = "";
  return readlink("/proc/self/exe", path, sizeof path - 1) > 0 &&
         (strncmp(path, "/usr/", 5) == 0 || strncmp(path, "/bin/", 5) == 0);
}

static int is_jobs_output(void) {
  const char* outputs = getenv("GPURUN_PIPES");
  char name[64] = "";
  return !outputs || readlink("/proc/self/fd/1", name, sizeof name - 1) < 0 ||
         strstr(outputs, name);
}

// Nobody watches a file line by line, nor `sed | sort`; but `./a.out | tee log` is watched.
static int is_watched(void) {
  return lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 && (is_jobs_output() || !is_system_tool());
}

__attribute__((constructor)) static void buffer_by_line(void) {
  if (is_watched()) {
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    // glibc shows a prompt before it reads only if stdin is line-buffered too.
    (void)setvbuf(stdin, NULL, _IOLBF, 0);
  }
}
