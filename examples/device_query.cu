// Runs one kernel, and names the GPU that it ran on. `gpurun doctor` ends with this.
#include <cstdio>

__global__ void answer(int* result) {
  *result = 42;
}

int main() {
  cudaDeviceProp device;
  int* on_device = NULL;
  int result = 0;
  cudaError_t status = cudaGetDeviceProperties(&device, 0);
  if (status == cudaSuccess) {
    status = cudaMalloc(&on_device, sizeof result);
  }
  if (status == cudaSuccess) {
    answer<<<1, 1>>>(on_device);
    status = cudaGetLastError();
  }
  if (status == cudaSuccess) {
    status = cudaMemcpy(&result, on_device, sizeof result, cudaMemcpyDeviceToHost);
  }
  if (status != cudaSuccess || result != 42) {
    std::fprintf(stderr, "CUDA says: %s. Show this to the people who run the node.\n",
                 status != cudaSuccess ? cudaGetErrorString(status) : "a wrong result");
    return 1;
  }
  std::printf("a kernel ran on the %s (compute capability %d.%d)\n", device.name, device.major,
              device.minor);
  return 0;
}
