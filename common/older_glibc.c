// The archives of libstdc++ and libgcc call two functions that came with glibc 2.35 and 2.36. With
// these in their place the programs also run on 2.34, as RHEL 9 has.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <link.h>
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

struct unwind_search {
  uintptr_t address;
  uintptr_t table;
};

static int find_unwind_table(struct dl_phdr_info* object, size_t size, void* argument) {
  (void)size;
  struct unwind_search* search = argument;
  int holds_address = 0;
  search->table = 0;
  for (int index = 0; index < object->dlpi_phnum; ++index) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[index];
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_GNU_EH_FRAME) {
      search->table = start;
    }
    holds_address |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
  }
  return holds_address;
}

// The unwinder reads no other member of the result.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int _dl_find_object(void* address, struct dl_find_object* result) {
  struct unwind_search search = {.address = (uintptr_t)address};
  const int found = dl_iterate_phdr(find_unwind_table, &search);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *result = (struct dl_find_object){.dlfo_eh_frame = (void*)search.table};
  return found ? 0 : -1;
}
