// The campaign's program:  job TRACE NAME LINES PAUSE_MS STATUS
// It notes its start and its end in the file TRACE, prints numbered lines, and leaves a result.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { k_every_nth_on_stderr = 7, k_lines_between_pauses = 20, k_misuse = 64 };

int main(int argc, char** argv) {
  if (argc != 6) {
    return k_misuse;
  }
  const int trace = open(argv[1], O_WRONLY | O_CREAT | O_APPEND, 0600);
  const int lines = (int)strtol(argv[3], NULL, 10);
  dprintf(trace, "started\n");
  for (int line = 0; line < lines; ++line) {
    dprintf(line % k_every_nth_on_stderr == 0 ? STDERR_FILENO : STDOUT_FILENO, "%s %0100d\n",
            argv[2], line);
    if (line % k_lines_between_pauses == 0) {
      usleep(1000 * strtol(argv[4], NULL, 10));
    }
  }
  const int written = dprintf(open(argv[2], O_WRONLY | O_CREAT, 0600), "result of %s\n", argv[2]);
  dprintf(trace, written > 0 ? "ended\n" : "ended with no result\n");
  return (int)strtol(argv[5], NULL, 10);
}
