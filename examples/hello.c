// The smallest job: it needs no GPU and no toolkit, and shows where it ran.
//
//   cc hello.c -o hello
//   gpurun submit ./hello --site local

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

int main(void) {
  struct utsname machine;
  if (uname(&machine) != 0) {
    perror("uname");
    return EXIT_FAILURE;
  }
  printf("Hello from %s (%s)\n", machine.nodename, machine.machine);

  const char* gpus = getenv("CUDA_VISIBLE_DEVICES");
  if (gpus != NULL && gpus[0] != '\0') {
    printf("GPUs of this job: %s\n", gpus);
  }
  return EXIT_SUCCESS;
}
