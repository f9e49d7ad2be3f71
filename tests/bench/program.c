// The program that the benchmark submits. Random bytes bring it to the size of a CUDA program.
//   program          prints the number of its build
//   program COUNT    prints the time COUNT times, at uneven intervals, and never flushes

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n.incbin \"ballast\"\n.popsection");

int main(int argc, char** argv) {
  if (argc == 1) {
    printf("build %d\n", BUILD);
    return 0;
  }
  for (int left = atoi(argv[1]); left > 0; --left) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec);
    usleep(10000 + rand() % 60000);
  }
  return 0;
}
