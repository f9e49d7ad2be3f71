// A kernel to stop in.

#include <cstdio>

__global__ void scale(int* values, int factor) {
  values[blockIdx.x * blockDim.x + threadIdx.x] = 2 * factor;
}

int main() {
  int* values = nullptr;
  int first = 0;
  cudaMalloc(&values, 64 * sizeof first);
  scale<<<2, 32>>>(values, 21);
  cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost);
  std::printf("scaled: %d\n", first);
}
