// Preloaded into a job's processes: gives stdio the buffering that it has on a terminal.
#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void buffer_by_line(void) {
  // A file that the job redirects to is left alone: nobody is watching it line by line.
  if (lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0) {
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    // glibc shows a prompt before it reads only if stdin is line-buffered too.
    (void)setvbuf(stdin, NULL, _IOLBF, 0);
  }
}
