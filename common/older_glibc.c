// libstdc++'s archive calls arc4random, which came with glibc 2.36. With this one in its place,
// the programs also run on 2.35.
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

uint32_t arc4random(void) {
  uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0) {
    abort();
  }
  return value;
}
