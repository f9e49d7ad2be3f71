// Prints as JSON what a job meets on its node. With an argument, it then keeps 1 GiB of the GPU's
// memory until it is killed.

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

__global__ void answer(int* result) {
  *result = 42;
}

static std::string mapped_libc() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("r-xp") != std::string::npos) {
      const auto start = std::stoull(line, nullptr, 16);
      const auto end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
      // By a function in it: a shipped copy may have any name.
      const auto address = reinterpret_cast<unsigned long long>(&pause);
      if (start <= address && address < end) {
        return line.substr(line.find('/'));
      }
    }
  }
  return "";
}

int main(int argc, char**) {
  const bool hold = argc > 1;
  int gpus = 0;
  int result = 0;
  int* memory = nullptr;
  if (cudaGetDeviceCount(&gpus) == cudaSuccess &&
      cudaMalloc(&memory, hold ? 1 << 30 : sizeof result) == cudaSuccess) {
    answer<<<1, 1>>>(memory);
    cudaMemcpy(&result, memory, sizeof result, cudaMemcpyDeviceToHost);
  }
  std::printf("{\"gpus\": %d, \"result\": %d, \"libc\": \"%s\"}\n", gpus, result,
              mapped_libc().c_str());
  if (hold) {
    pause();
  }
}
