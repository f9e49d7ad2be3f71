// Preloaded into a job's processes: gives stdio the buffering that it has on a terminal.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Nobody watches a file, or a pipe between two of the job's programs, line by line.
static int is_watched(void) {
  const char* watched = getenv("GPURUN_PIPES");
  char name[64] = "";
  if (lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0) {
    return 0;
  }
  return !watched || readlink("/proc/self/fd/1", name, sizeof name - 1) < 0 ||
         strstr(watched, name);
}

__attribute__((constructor)) static void buffer_by_line(void) {
  if (is_watched()) {
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    // glibc shows a prompt before it reads only if stdin is line-buffered too.
    (void)setvbuf(stdin, NULL, _IOLBF, 0);
  }
}
