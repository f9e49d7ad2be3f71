// Launches kernels on stand_in_cupti.c. Its arguments are steps, which it takes in order:
//   launch NAME COUNT   queue NAME   drop COUNT   fork   abort   hang
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { k_kernel_ns = 1000, k_misuse = 64 };

// Whichever copy the tracer has chosen, as the driver serves whichever CUPTI attaches to it.
static void* stand_in(const char* function) {
  void* tracer = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
  ((int (*)(void))dlsym(tracer, "InitializeInjection"))();
  void* cupti = dlopen("libstand-in.so", RTLD_NOW | RTLD_NOLOAD);
  if (cupti == NULL) {
    puts("no CUPTI");
    exit(0);
  }
  return dlsym(cupti, function);
}

int main(int argc, char** argv) {
  for (int next = 1; next < argc;) {
    const char* step = argv[next++];
    if (strcmp(step, "launch") == 0) {
      void (*launch)(const char*, uint64_t) = stand_in("stand_in_launch");
      for (long count = atol(argv[next + 1]); count > 0; --count) {
        launch(argv[next], k_kernel_ns);
      }
      next += 2;
    } else if (strcmp(step, "queue") == 0) {
      ((void (*)(const char*, uint64_t))stand_in("stand_in_launch"))(argv[next++], 0);
    } else if (strcmp(step, "drop") == 0) {
      ((void (*)(size_t))stand_in("stand_in_drop"))(atol(argv[next++]));
    } else if (strcmp(step, "fork") == 0) {
      if (fork() == 0) {
        return 0;
      }
      wait(NULL);
    } else if (strcmp(step, "abort") == 0) {
      abort();
    } else if (strcmp(step, "hang") == 0) {
      pause();
    } else {
      return k_misuse;
    }
  }
}
