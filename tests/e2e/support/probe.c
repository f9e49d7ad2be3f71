// The program that the scenario tests submit. Its arguments are steps, which it takes in order:
//   probe say hello await /some/file exit 3
// It never flushes stdout, as most programs do not.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { k_lifetime_seconds = 300, k_poll_microseconds = 10000, k_misuse = 64 };

static void copy(int from, int to) {
  static char buffer[1 << 16];
  ssize_t size = 0;
  while ((size = read(from, buffer, sizeof buffer)) > 0) {
    if (write(to, buffer, size) != size) {
      _exit(k_misuse);
    }
  }
  if (size < 0) {
    _exit(k_misuse);
  }
}

static void report_signal(int number) {
  static const char text[] = "caught\n";
  if (write(STDOUT_FILENO, text, sizeof text - 1) < 0) {
    _exit(number);
  }
}

static int take_plain_step(const char* step) {
  if (strcmp(step, "abort") == 0) {
    abort();
  } else if (strcmp(step, "hang") == 0) {
    for (;;) {
      pause();
    }
  } else if (strcmp(step, "cat") == 0) {
    copy(STDIN_FILENO, STDOUT_FILENO);
  } else if (strcmp(step, "terminals") == 0) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    printf("stdout=%d stderr=%d %dx%d\n", isatty(1), isatty(2), size.ws_row, size.ws_col);
  } else {
    return 0;
  }
  return 1;
}

static int take_step(const char* step, const char* text) {
  const int number = (int)strtol(text, NULL, 10);
  if (strcmp(step, "say") == 0) {
    printf("%s\n", text);
  } else if (strcmp(step, "warn") == 0) {
    fprintf(stderr, "%s\n", text);
  } else if (strcmp(step, "ask") == 0) {
    char answer[64] = "";
    printf("%s", text);
    printf("got %s\n", scanf("%63s", answer) == 1 ? answer : "nothing");
  } else if (strcmp(step, "env") == 0) {
    const char* value = getenv(text);
    printf("%s\n", value ? value : "(unset)");
  } else if (strcmp(step, "stdout") == 0 || strcmp(step, "stderr") == 0) {
    copy(open(text, O_RDONLY), strcmp(step, "stdout") == 0 ? STDOUT_FILENO : STDERR_FILENO);
  } else if (strcmp(step, "mark") == 0) {
    dprintf(open(text, O_WRONLY | O_CREAT | O_APPEND, 0600), "%d\n", getpid());
  } else if (strcmp(step, "await") == 0) {
    while (access(text, F_OK) != 0) {
      usleep(k_poll_microseconds);
    }
  } else if (strcmp(step, "count-until") == 0) {
    int line = 0;
    for (; access(text, F_OK) != 0; usleep(k_poll_microseconds)) {
      printf("%d\n", line++);
    }
    printf("counted %d\n", line);
  } else if (strcmp(step, "catch") == 0) {
    signal(number, report_signal);
  } else if (strcmp(step, "ignore") == 0) {
    signal(number, SIG_IGN);
  } else if (strcmp(step, "raise") == 0) {
    raise(number);
  } else if (strcmp(step, "exit") == 0) {
    exit(number);
  } else {
    return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  alarm(k_lifetime_seconds);
  for (int i = 1; i < argc; ++i) {
    if (strcmp(argv[i], "echo") == 0) {
      while (++i < argc) {
        fwrite(argv[i], 1, strlen(argv[i]) + 1, stdout);
      }
    } else if (i + 1 < argc && take_step(argv[i], argv[i + 1])) {
      ++i;
    } else if (!take_plain_step(argv[i])) {
      fprintf(stderr, "probe: no such step: %s\n", argv[i]);
      return k_misuse;
    }
  }
  return 0;
}
